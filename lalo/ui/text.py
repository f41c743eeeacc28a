"""Users' text must stay text: Streamlit renders Markdown nearly everywhere."""

import re

import streamlit as st

_JOINER = "\u2060"
# Escaping does not stop what is replaced after parsing: emoji codes, bare links and arrows.
_REPLACED = re.compile(r":(?=[\w/+-])|@|(?<=www)(?=\.)|[-<>~](?=[>=])|<(?=-)|-(?=-\s)", re.I)
# Messages also name the command line's flag, which would only puzzle here.
_FLAG = re.compile(r" \(--[a-z-]+(?: [A-Z]+(?:=[a-z]+)?)?\)")


def escape(text: object) -> str:
    """Markdown that shows ``text`` exactly, on one line."""
    guarded = _REPLACED.sub(lambda match: match[0] + _JOINER, " ".join(str(text).split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", guarded)


def error(message: object) -> None:
    st.error(escape(_FLAG.sub("", str(message))), icon=":material/error:")


def warnings(messages: list[str], most: int = 5) -> None:
    messages = [_FLAG.sub("", message) for message in messages]
    for message in messages[:most]:
        st.warning(escape(message), icon=":material/warning:")
    if rest := messages[most:]:
        with st.expander(f"{len(rest)} more to look at"):
            for message in rest[:200]:
                st.text(message)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
