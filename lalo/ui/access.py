"""Whose projects a browser tab may see."""

import os
from urllib.parse import urlsplit

import streamlit as st

from lalo.project.autosave import KEY, Store, home, new_key

LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def is_private() -> bool:
    """Whether only this machine's own browser can reach the dashboard, with no proxy in front."""
    headers = st.context.headers
    return (
        not os.environ.get("LALO_SHARED")  # for a proxy or a tunnel that leaves no trace
        and st.get_option("server.address") in LOOPBACK
        and urlsplit("//" + headers.get("Host", "localhost")).hostname in LOOPBACK
        and not any(name in headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
    )


def visitor_key() -> str | None:
    """Beyond loopback, each visitor gets an unguessable key, which lives in the page's address."""
    if is_private():
        return None
    given = st.query_params.get("visitor", "")
    return given if KEY.fullmatch(given) else new_key()


def store_for(visitor: str | None) -> Store:
    return Store(home() / "projects" if visitor is None else home() / "visitors" / visitor)
