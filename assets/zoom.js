// Streamlit builds a chart anew whenever its figure changes, and never tells Python the zoom.
// So the browser remembers it, for each figure that names its view in `layout.meta.view`.
if (!window.laloZooms) {
  const zooms = (window.laloZooms = new Map());
  const seen = new WeakSet();
  const restore = (plot) => {
    const view = plot.layout?.meta?.view;
    if (!view || !plot.on || seen.has(plot)) return;
    seen.add(plot);
    plot.on("plotly_relayout", () => {
      const { xaxis, yaxis } = plot.layout;
      zooms.set(view, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
    });
    if (zooms.has(view)) window.Plotly.relayout(plot, zooms.get(view));
  };
  new MutationObserver(() => document.querySelectorAll(".js-plotly-plot").forEach(restore)).observe(
    document.body,
    { childList: true, subtree: true },
  );
}
