"""Overruling the reader: roles, reading options, and generated candidates."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from lalo.data.generate import Noise, is_labelled
from lalo.data.origin import Origin
from lalo.io.options import KINDS, ROLES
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
VOTE_OPTIONS = {
    f"votes_{what}": f"The votes file's {what} column." for what in ("id", "label", "annotator")
}


def _schema(session: Session) -> Schema:
    return session.draft.schema if session.draft else session.project.data.schema


def _read(session: Session, origin: Origin) -> None:
    with st.spinner("Reading the file…"):
        session.read(origin)
    st.rerun()


def roles(session: Session) -> None:
    origin, columns = in_hand(session), worded(_schema(session), Remarks()).columns
    if not columns:
        return
    ordered = sorted(columns, key=lambda column: column.role in ("feature", ""))
    shown = pd.DataFrame(
        {"Column": c.name, "Role": c.role or None, "Kind": c.kind or None, "Why": c.reason}
        for c in ordered
    )
    is_table = not _schema(session).layout.holds_arrays
    config = {
        "Role": st.column_config.SelectboxColumn(options=ROLES, width=95),
        "Kind": st.column_config.SelectboxColumn(options=KINDS, width=80) if is_table else "Shape",
        "Why": st.column_config.TextColumn(width=210),
    }
    locked = True if origin is None else ["Column", "Why"] + ["Kind"] * (not is_table)
    edited = st.data_editor(
        shown,
        key=session.key("roles"),
        hide_index=True,
        disabled=locked,
        column_config=config,
        height=min(318, 35 * len(shown) + 38),
        placeholder="",
    )

    def changed(field: str) -> dict[str, str]:
        differs = edited[field].notna() & (edited[field] != shown[field])
        return dict(zip(edited["Column"][differs], edited[field][differs], strict=True))

    new_roles, new_kinds = changed("Role"), changed("Kind")
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Apply roles", type="primary", disabled=not (new_roles or new_kinds))
        st.caption(
            "Double-click a role or a kind to change it. Only features and candidates reach the "
            "fit."
        )
    if pressed and origin is not None:
        # What is on screen is what applies: columns that share a changed role keep theirs.
        touched = (
            set(new_roles.values()) | set(shown["Role"][shown["Column"].isin(new_roles)])
        ) - {"feature", "ignored"}
        kept = {
            name: role
            for name, role in zip(edited["Column"], edited["Role"], strict=True)
            if role in touched
        }
        named = {
            "candidates": "candidates",
            "id": "id",
            "truth": "truth",
            "annotators": "annotator",
        }
        cleared: dict[str, Any] = {
            option: None for option, role in named.items() if role in touched
        }
        options = replace(
            origin.options,
            roles=origin.options.roles | kept | new_roles,
            kinds=origin.options.kinds | new_kinds,
            **cleared,
        )
        _read(session, replace(origin, options=options))


def options(session: Session) -> None:
    if (origin := in_hand(session)) is None:
        return
    now, report = origin.options, worded(_schema(session), Remarks())
    with (
        st.expander("Reading options", expanded=session.draft is not None),
        st.form(session.key("options"), border=False),
    ):
        chosen: dict[str, Any] = {}
        typed = TEXT_OPTIONS | (VOTE_OPTIONS if origin.votes else {})
        if _schema(session).layout.holds_arrays:
            typed = {"transpose": "The name of a square matrix that lies the other way."}
        with st.container(horizontal=True):
            for name, about in typed.items():
                found = report.decided.get(name.replace("_", " "), "detect")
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
                            width=180,
                        )
                chosen["merge_case"] = st.checkbox(
                    "Merge case", now.merge_case, help="Make one class of Cat and cat."
                )
        if st.form_submit_button("Read again"):
            if any(
                chosen.get(name) != getattr(now, name)
                for name in ("sheet", "header_row", "separator")
            ):
                chosen |= {"roles": {}, "kinds": {}}  # the columns may be other ones now
            _read(session, replace(origin, options=replace(now, **chosen)))


def generator(session: Session) -> None:
    data, origin = session.project.data, session.project.origin
    if origin is None or not is_labelled(data):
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
