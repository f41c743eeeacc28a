"""Overruling the reader: reading options, and generated candidates."""

from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.data.generate import Noise, is_labelled
from lalo.data.origin import Origin
from lalo.formats.names import matching
from lalo.schema.report import worded
from lalo.schema.schema import Schema
from lalo.ui.session import Session
from lalo.ui.views.files import in_hand
from lalo.wording import Remarks

TEXT_OPTIONS = {
    "separator": "One character, or `tab`.",
    "encoding": "Such as `utf-8`, `cp1252` or `shift_jis`.",
    "label_separator": "Between the labels in a cell. Also `space`, or `none`.",
    "no_answer": "The cell that means an annotator gave no answer, such as `-1`.",
}
ABOUT_NUMBERS = (
    "Whether numbers among the candidates count the votes for each class, or name classes."
)
VOTE_OPTIONS = {
    "votes_id": "The column of the items that were answered. With `none`, each line stays a row.",
    "votes_label": "The column of the answers, or the question of a tool's export.",
    "votes_annotator": "The column that says who answered.",
}


def schema_in_hand(session: Session) -> Schema:
    return session.draft.schema if session.draft else session.project.data.schema


def _read(session: Session, origin: Origin) -> None:
    with st.spinner("Reading the file…"):
        session.read(origin)
    st.rerun()


def _read_again(session: Session, origin: Origin) -> None:
    """Roles and kinds stay, except for columns that the file no longer has when read this way."""
    with st.spinner("Reading the file…"):
        session.read(origin)
        if session.draft is not None and (columns := session.draft.schema.columns):
            names, options = [column.name for column in columns], origin.options
            possible = replace(
                options,
                roles={name: role for name, role in options.roles.items() if matching(name, names)},
                kinds={name: kind for name, kind in options.kinds.items() if matching(name, names)},
            )
            if possible != options:
                session.read(replace(origin, options=possible))
    st.rerun()


def options(session: Session) -> None:
    if (origin := in_hand(session)) is None:
        return
    now, report = origin.options, worded(schema_in_hand(session), Remarks())
    failed = session.draft is not None and not (session.draft.question or session.draft.tasks)
    detected = dict(report.decided)
    if (votes := schema_in_hand(session).vote_table) is not None:
        detected |= {"votes id": votes.id, "votes label": votes.label}
        detected["votes annotator"] = votes.annotator or "detect"
    with (
        st.expander("Reading options", expanded=failed),
        st.form(session.key("options"), border=False),
    ):
        chosen: dict[str, Any] = {}
        typed = TEXT_OPTIONS | VOTE_OPTIONS
        if schema_in_hand(session).layout.holds_arrays:
            typed = {"transpose": "The name of a square matrix that lies the other way."}
        with st.container(horizontal=True):
            for name, about in typed.items():
                found = detected.get(name.replace("_", " "), "detect")
                chosen[name] = (
                    st.text_input(
                        name.replace("_", " ").capitalize(),
                        getattr(now, name) or "",
                        placeholder=found,
                        help=about,
                        width=180,
                    )
                    or None
                )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if "transpose" not in typed:
                chosen["header_row"] = st.number_input(
                    "Header row",
                    0,
                    10_000,
                    now.header_row,
                    placeholder="detect",
                    help="Counted from 1. 0 means no header.",
                    width=180,
                )
                for name, choices in (
                    ("decimal", [".", ","]),
                    ("date_order", ["dmy", "mdy"]),
                    ("numbers", ["counts", "classes"]),
                    ("sheet", report.sheets),
                ):
                    if choices:
                        at = (
                            choices.index(getattr(now, name))
                            if getattr(now, name) in choices
                            else None
                        )
                        chosen[name] = st.selectbox(
                            name.replace("_", " ").capitalize(),
                            choices,
                            at,
                            placeholder=report.decided.get(name, "detect"),
                            help=ABOUT_NUMBERS if name == "numbers" else None,
                            width=180,
                        )
                chosen["merge_case"] = st.checkbox(
                    "Merge case", now.merge_case, help="Make one class of Cat and cat."
                )
        if st.form_submit_button("Read again"):
            _read_again(session, replace(origin, options=replace(now, **chosen)))


def generator(session: Session) -> None:
    data, origin = session.project.data, in_hand(session)
    if origin is None or not is_labelled(data):
        return
    if not session.has_features and origin.noise is None:  # nothing could tell the false ones
        return
    noise, unambiguous = origin.noise or Noise(), bool((data.candidates.sum(axis=1) == 1).all())
    with (
        st.expander("Generate candidates from the true labels", expanded=unambiguous),
        st.form(session.key("noise"), border=False),
    ):
        st.caption(
            "The paper's protocol for experiments. It replaces the file's own candidates until "
            "you undo it."
        )
        columns = st.columns(4)
        p = columns[0].slider("Ambiguous rows (p)", 0.0, 1.0, noise.p, 0.05)
        r = columns[1].number_input("False candidates (r)", 1, len(data.classes) - 1, noise.r)
        eps = columns[2].number_input(
            "Partner class (ε)",
            0.0,
            1.0,
            noise.eps,
            0.1,
            placeholder="none",
            help="How often a class's one fixed partner is among its false candidates.",
        )
        seed = columns[3].number_input("Seed", 0, 10**6, noise.seed)
        with st.container(horizontal=True):
            generate = st.form_submit_button("Generate", type="primary")
            undo = st.form_submit_button("Use the file's own", disabled=origin.noise is None)
        if generate or undo:
            _read(session, replace(origin, noise=Noise(p, r, eps, seed) if generate else None))
