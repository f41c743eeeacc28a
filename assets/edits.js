// Streamlit's table sends an edit only after a pause, and drops it if the page is left before.
// So a click on another page waits until the table that holds the edit has been drawn anew.
if (!window.laloEdits) {
  window.laloEdits = true;
  const LONGEST_WAIT = 3000; // an edit that changes nothing never redraws the table
  const table = () => document.querySelector("[class*=st-key-roles-]")?.className;
  let edit = null;
  const unsent = () => edit && edit.table === table() && Date.now() < edit.at + LONGEST_WAIT;

  const note = (event) => {
    const within = (selector) => event.target.closest?.(selector);
    const inList = within("#portal, .click-outside-ignore");
    const typed = event.type === "keydown" && within("[class*=st-key-roles-]");
    if ((inList || typed) && table()) edit = { table: table(), at: Date.now() };
  };
  const hold = (event) => {
    const link = event.target.closest?.("[data-testid=stPageLink] a");
    if (!link) return note(event);
    if (!unsent() || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const timer = setInterval(() => {
      if (unsent()) return;
      clearInterval(timer);
      const links = [...document.querySelectorAll("[data-testid=stPageLink] a")];
      links.find((other) => other.pathname === link.pathname)?.click();
    }, 50);
  };
  window.addEventListener("keydown", note, { capture: true });
  window.addEventListener("click", hold, { capture: true });
}
