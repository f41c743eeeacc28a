// A held key repeats, and each repeat would decide a row that nobody has looked at.
if (!window.laloKeys) {
  window.laloKeys = true;
  const dropRepeat = (event) => {
    const typing = event.target.matches?.("input[type=text], input:not([type]), textarea");
    if (event.repeat && event.key.length === 1 && !typing) {
      event.stopImmediatePropagation();
    }
  };
  window.addEventListener("keydown", dropRepeat, { capture: true });
  // After Enter the name's field would keep the focus, and swallow the number keys.
  window.addEventListener("keyup", (event) => {
    if (event.key === "Enter" && event.target.closest?.(".st-key-reviewer")) {
      event.target.blur();
    }
  });
}
