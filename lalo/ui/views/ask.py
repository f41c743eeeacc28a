"""The Data page's form for asking a model."""

from dataclasses import replace

import streamlit as st

from lalo.data.origin import Origin
from lalo.options import OPTIONS
from lalo.ui.session import Session


def form(session: Session, origin: Origin) -> None:
    now = origin.options
    st.caption("A model reads the texts or sees the pictures, and counts as one more annotator.")
    listed = now.classes.items() if isinstance(now.classes, dict) else ()
    lines = st.text_area(
        "The classes that your labels do not name, one to a line",
        "\n".join(f"{name}: {own}" if own else name for name, own in listed),
        placeholder="lost card\nrefund: wants their money back",
    )
    parts = (line.partition(": ") for line in lines.splitlines() if line.strip())
    model, server, limit = None, None, None
    if session.visitor is None:  # a visitor must never name a server, nor a folder on this one
        left, middle, right = st.columns(3)
        model = left.text_input("Model", now.ask, help=OPTIONS["ask"].help, placeholder="default")
        server = middle.text_input("Server", now.ask_server, help=OPTIONS["ask_server"].help)
        limit = right.number_input("Most rows", 1, None, now.ask_limit, placeholder="all")
    if st.form_submit_button("Ask", type="primary"):
        now = replace(now, classes={name.strip(): own for name, _, own in parts} or None)
        now = replace(now, ask=model or "default", ask_server=server or None, ask_limit=limit)
        session.read(replace(origin, options=now))
        st.rerun()
