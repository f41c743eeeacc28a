"""The table of columns, in which an edit of a role or a kind applies by itself."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from lalo.options import KINDS, ROLES, SINGLE_ROLES, ReadOptions
from lalo.schema.report import worded
from lalo.ui.session import Session
from lalo.ui.views.files import in_hand
from lalo.ui.views.reading import schema_in_hand
from lalo.ui.widgets import guarded
from lalo.wording import Remarks

ROLE_OF_OPTION = {
    "candidates": "candidates",
    "id": "id",
    "truth": "truth",
    "group": "group",
    "annotators": "annotator",
}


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
        edits = st.session_state[key]["edited_rows"]

        def entered(field: str) -> dict[str, str]:
            return {
                ordered[int(at)].name: row[field] for at, row in edits.items() if row.get(field)
            }

        options = edited(origin.options, shown, entered("Role"), entered("Kind"))
        session.read(replace(origin, options=options))

    is_table = not schema.layout.holds_arrays
    st.data_editor(
        pd.DataFrame(
            {
                "Column": c.name,
                "Role": c.role or None,
                "Kind": c.kind or None,
                "Why": c.reason,
            }
            for c in ordered
        ),
        key=key,
        on_change=guarded(session, apply),
        hide_index=True,
        disabled=True if origin is None else ["Column", "Why"] + ([] if is_table else ["Kind"]),
        column_config={
            "Role": st.column_config.SelectboxColumn(options=ROLES, width=95),
            "Kind": (
                st.column_config.SelectboxColumn(options=KINDS, width=80) if is_table else "Shape"
            ),
            "Why": st.column_config.TextColumn(width=210),
        },
        height=min(318, 35 * len(shown) + 38),
        placeholder="",
    )
    st.caption(
        "Double-click a role or a kind to change it. The truth and ignored columns never reach "
        "the fit."
    )
