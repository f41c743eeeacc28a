"""Overruling the reader: roles and kinds, reading options, and generated candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from lalo.data.generate import Noise, is_labelled
from lalo.data.loading import Origin
from lalo.formats.names import matching
from lalo.messages import Remarks
from lalo.options import KINDS, OPTIONS, ROLES, SINGLE_ROLES, Option, ReadOptions
from lalo.schema.report import worded
from lalo.schema.schema import Schema
from lalo.ui.session import Session
from lalo.ui.views.files import in_hand
from lalo.ui.widgets import guarded, line

FOR_ARRAYS: tuple[str, ...] = ("transpose",)
FOR_TABLES = (
    *("separator", "encoding", "label_separator", "no_answer", "votes_id", "votes_label"),
    *("votes_annotator", "header_row", "decimal", "date_order", "numbers", "sheet", "merge_case"),
    *("annotators_in_rows", "against", "votes_score", "scores"),
)
ROLE_OF_OPTION = {
    "candidates": "candidates",
    "id": "id",
    "truth": "truth",
    "group": "group",
    "annotators": "annotator",
}


def schema_in_hand(session: Session) -> Schema:
    return session.draft.schema if session.draft else session.project.data.schema


def read_now(session: Session, origin: Origin) -> None:
    """Roles and kinds stay, except for columns that the file no longer has when read this way."""
    with st.spinner("Reading the file…"):
        session.read(origin)
        if session.draft is not None and (columns := session.draft.schema.columns):
            names, options = [column.name for column in columns], origin.options
            roles = {name: role for name, role in options.roles.items() if matching(name, names)}
            kinds = {name: kind for name, kind in options.kinds.items() if matching(name, names)}
            if (possible := replace(options, roles=roles, kinds=kinds)) != options:
                session.read(replace(origin, options=possible))
    st.rerun()


def _widget(option: Option, value: Any, detected: dict[str, str], sheets: Sequence[str]) -> Any:
    look: dict[str, Any] = {"help": option.help, "width": 180}
    look["placeholder"] = detected.get(option.label.lower(), "detect")
    choices: Sequence = sheets if option.name == "sheet" else option.choices
    if option.type is bool:
        choices, look["format_func"] = (True, False), {True: "Yes", False: "No"}.get
    if choices:
        at = choices.index(value) if value in choices else None
        return st.selectbox(option.label, choices, at, **look)
    if option.type is int:
        return st.number_input(option.label, 0, 10_000, value, **look)
    return st.text_input(option.label, value or "", **look) or None


def options(session: Session) -> None:
    if (origin := in_hand(session)) is None:
        return
    now, schema = origin.options, schema_in_hand(session)
    report = worded(schema, Remarks())
    failed = session.draft is not None and not (session.draft.question or session.draft.tasks)
    detected = dict(report.decided)
    if (votes := schema.vote_table) is not None:
        detected |= {"votes id": votes.id, "votes label": votes.label}
        detected["votes annotator"] = votes.annotator or "detect"
    with (
        st.expander("Reading options", expanded=failed),
        st.form(session.key("options"), border=False),
    ):
        names = FOR_ARRAYS if schema.layout.holds_arrays else FOR_TABLES
        names += ("table",) if now.table else ()  # only a question about a zip brings it up
        with line(vertical_alignment="bottom"):
            chosen = {
                name: _widget(OPTIONS[name], getattr(now, name), detected, report.sheets)
                for name in names
                if name != "sheet" or report.sheets
            }
        wanted = replace(now, **chosen)
        if not st.form_submit_button("Read again"):
            return
        if wanted == now and session.draft is None:  # reading it again would end a live audit
            st.caption("No option has changed, so the data stays as it is.")
        else:
            read_now(session, replace(origin, options=wanted))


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
        about = "How often a class's one fixed partner is among its false candidates."
        eps = columns[2].number_input(
            "Partner class (ε)", 0.0, 1.0, noise.eps, 0.1, placeholder="none", help=about
        )
        seed = columns[3].number_input("Seed", 0, 10**6, noise.seed)
        with st.container(horizontal=True):
            generate = st.form_submit_button("Generate", type="primary")
            undo = st.form_submit_button("Use the file's own", disabled=origin.noise is None)
        if generate or undo:
            read_now(session, replace(origin, noise=Noise(p, r, eps, seed) if generate else None))


def edited(
    options: ReadOptions, shown: dict[str, str], roles: dict[str, str], kinds: dict[str, str]
) -> ReadOptions:
    """The options after an edit of the ``shown`` roles. What is on screen is what applies."""
    after = dict(shown)
    for name, role in roles.items():
        if role in SINGLE_ROLES:  # the column that had it would mislead as a feature
            after |= {other: "ignored" for other in after if after[other] == role}
        after[name] = role
    changed = [name for name in after if after[name] != shown[name]]
    touched = {role for name in changed for role in (shown[name], after[name])}
    touched -= {"feature", "ignored", ""}
    chosen = {name: role for name, role in after.items() if name in changed or role in touched}
    cleared: dict[str, Any] = {
        option: None for option, role in ROLE_OF_OPTION.items() if role in touched
    }
    return replace(options, roles=options.roles | chosen, kinds=options.kinds | kinds, **cleared)


def roles(session: Session) -> None:
    origin, schema = in_hand(session), schema_in_hand(session)
    if not (columns := worded(schema, Remarks()).columns):
        return
    ordered = sorted(columns, key=lambda column: column.role in ("feature", ""))
    shown = {column.name: column.role for column in ordered}
    key = session.key("roles")

    def apply() -> None:
        if origin is None:
            return
        names, edits = list(shown), st.session_state[key]["edited_rows"]

        def entered(field: str) -> dict[str, str]:
            return {names[int(at)]: row[field] for at, row in edits.items() if row.get(field)}

        options = edited(origin.options, shown, entered("Role"), entered("Kind"))
        session.read(replace(origin, options=options))

    is_table = not schema.layout.holds_arrays
    cells = [(own.name, own.role or None, own.kind or None, own.reason) for own in ordered]
    kinds = st.column_config.SelectboxColumn(options=KINDS, width=80)
    st.data_editor(
        pd.DataFrame(cells, columns=["Column", "Role", "Kind", "Why"]),
        key=key,
        on_change=guarded(session, apply),
        hide_index=True,
        disabled=True if origin is None else ["Column", "Why"] + ([] if is_table else ["Kind"]),
        column_config={
            "Role": st.column_config.SelectboxColumn(options=ROLES, width=95),
            "Kind": kinds if is_table else "Shape",
            "Why": st.column_config.TextColumn(width=210),
        },
        height=min(318, 35 * len(shown) + 38),
        placeholder="",
    )
    st.caption(
        "Double-click a role or a kind to change it. The truth and ignored columns never reach "
        "the fit."
    )
