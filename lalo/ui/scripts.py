"""Our own scripts for the browser, for the little that Streamlit cannot do."""

import streamlit as st

from lalo.paths import ASSETS

# An element with nothing to show would still take a gap in the layout.
_HIDDEN = "<style>.stElementContainer:has(.lalo-script) {display: none}</style>"


def run(name: str) -> None:
    """Run a file from the assets. It stays in force until the tab is reloaded."""
    code = (ASSETS / name).read_text(encoding="utf-8")
    st.html(
        f'<div class="lalo-script">{_HIDDEN}<script>{code}</script></div>',
        unsafe_allow_javascript=True,
    )
