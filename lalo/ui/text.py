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


def heading(text: object) -> None:
    st.subheader(escape(text), anchor=False)


def caption(text: object) -> None:
    st.caption(escape(text))


def info(message: object, icon: str = "info") -> None:
    st.info(escape(_FLAG.sub("", str(message))), icon=f":material/{icon}:")


def success(message: object) -> None:
    st.success(escape(message), icon=":material/done_all:")


def warning(message: object) -> None:
    st.warning(escape(_FLAG.sub("", str(message))), icon=":material/warning:")


def error(message: object) -> None:
    st.error(escape(_FLAG.sub("", str(message))), icon=":material/error:")


def warnings(messages: list[str], most: int = 5) -> None:
    for message in messages[:most]:
        warning(message)
    if rest := messages[most:]:
        with st.expander(f"{len(rest)} more to look at"):
            st.text(_FLAG.sub("", "\n".join(rest[:200])))
