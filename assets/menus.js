// A column's menu sorts and sums up only the rows that the browser holds, with ids as text.
// Python cannot remove these entries, so they are hidden on pages where they would mislead.
if (!window.laloMenus) {
  window.laloMenus = true;
  const MISLEADING = /Sort ascending|Sort descending|Statistics/;
  const prune = () => {
    if (!document.querySelector("[class*=st-key-ordered-]")) return;
    for (const entry of document.querySelectorAll(
      "[data-testid=stDataFrameColumnMenu] [role=menuitem]",
    )) {
      if (MISLEADING.test(entry.textContent)) entry.style.display = "none";
    }
  };
  new MutationObserver(prune).observe(document.body, { childList: true, subtree: true });
}
