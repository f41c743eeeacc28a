// Streamlit builds a chart anew whenever its figure changes, and never tells Python the zoom.
// So the browser remembers it, for each figure that names its view in `layout.meta.view`.
if (!window.laloZooms) {
  const zooms = (window.laloZooms = new Map());
  const seen = new WeakSet();
  const zoomOf = ({ xaxis, yaxis }) => ({
    "xaxis.range": [...xaxis.range],
    "yaxis.range": [...yaxis.range],
  });
  const follow = (plot) => {
    const view = plot.layout?.meta?.view;
    if (!view || !plot.on || seen.has(plot)) return;
    seen.add(plot);
    const restore = () => {
      const zoom = zooms.get(view);
      if (zoom && String(plot.layout.xaxis?.range) !== String(zoom["xaxis.range"])) {
        window.Plotly.relayout(plot, structuredClone(zoom));
      }
    };
    plot.on("plotly_relayout", (changes) => {
      // A change of size is a relayout too, and may come before the zoom is back.
      if (Object.keys(changes).some((name) => /^[xy]axis\./.test(name))) {
        zooms.set(view, zoomOf(plot.layout));
      }
    });
    plot.on("plotly_react", restore); // Streamlit may draw its own figure again a moment later
    restore();
  };
  new MutationObserver(() => document.querySelectorAll(".js-plotly-plot").forEach(follow)).observe(
    document.body,
    { childList: true, subtree: true },
  );
}
