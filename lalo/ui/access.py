"""Who is at the other end: the machine's own user, or a visitor who is known by a key."""

import os
import re
from urllib.parse import urlsplit

import streamlit as st

from lalo.project.autosave import KEY, Store, home, new_key
from lalo.project.invitations import digest

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# Proxies and tunnels name their headers in many ways. A browser sends none of these by itself.
FORWARDING = re.compile(
    r"^(x|cf|cdn|fly|fastly|tailscale|remote|proxy)-|^via$|forward|client", re.I
)
WRONG_KEY = (
    "This address does not open that project. Its key is incomplete or somebody else's, or the "
    "project was deleted. Use the whole address that you kept, or ask the owner for an invitation."
)


def is_private() -> bool:
    """Whether only this machine's own browser can reach the dashboard, with no proxy in front."""
    headers = st.context.headers
    addresses = "//" + headers.get("Host", "localhost"), headers.get("Origin", "//localhost")
    return (
        not os.environ.get("LALO_SHARED")  # for a proxy or a tunnel that leaves no trace
        and st.get_option("server.address") in LOOPBACK
        and all(urlsplit(address).hostname in LOOPBACK for address in addresses)
        and not any(map(FORWARDING.search, headers))
    )


def visitor_key() -> str | None:
    """Beyond loopback, each visitor gets an unguessable key, which lives in the page's address."""
    if is_private():
        return None
    given = st.query_params.get("visitor", "")
    return given if KEY.fullmatch(given) else new_key()


def store_of(visitor: str | None) -> Store:
    if visitor is None:
        return Store(home() / "projects")
    folder = home() / "visitors" / digest(visitor)
    if (named_by_key := folder.with_name(visitor)).is_dir():  # as formats 1 and 2 kept it
        named_by_key.rename(folder)
    return Store(folder)
