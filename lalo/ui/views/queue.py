"""The Review page's queue: one row at a time, and accepting in bulk."""

import numpy as np
import streamlit as st

from lalo.methods.result import Result
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import deciding, filters
from lalo.ui.views import row as one_row
from lalo.ui.views.deciding import mind_the_audit, once, undo_and_redo
from lalo.ui.widgets import button, line, metric, switch, watch
from lalo.wording import count

USEFUL, SUSPECT = "Most useful first", "Model prefers another class"


def status(session: Session) -> None:
    project, runs, job = session.project, session.runs, session.job("fit")
    checked, moved = list(project.checked.labels), "–"
    if (changed := runs[-1].changed) is not None and runs[-1].settings == runs[-2].settings:
        moved = f"{np.delete(changed, checked).sum():,}"
    how = "spreads your decisions to similar rows"
    if not session.has_features:
        how = "learns from your decisions whom to trust"
    with line(gap="large", wrap=False):
        metric("Checked", f"{len(checked):,}")
        about = "Unchecked rows that have several candidates, or a single doubtful one."
        metric("Open", f"{len(project.open_rows()):,}", help=about)
        metric("Other labels changed", moved, help=f"By the last refit, which {how}.")
        with st.container(height=80, border=False, vertical_alignment="center"):
            if session.conflict:
                st.caption("These figures are from before the other tab's change.")
            elif project.is_current:
                st.caption("The model is up to date with your decisions.")
            elif job is not None and job.will_deliver:
                watch(job, "refit", every=0.7)
            else:
                button("Refit with my decisions", session.start_fit, type="primary")
    if job is not None and job.error:
        text.error(job.error)


def sign(session: Session) -> None:
    st.text_input(
        "Your name",
        session.reviewer,
        key="reviewer",
        on_change=lambda: setattr(session, "reviewer", st.session_state["reviewer"].strip()),
        placeholder="Your name, for your decisions",
        label_visibility="collapsed",
        icon=":material/person:",
        width=270,
    )


def card(session: Session, result: Result) -> None:
    project, suspects = session.project, st.session_state.get(session.key("Order")) == SUSPECT
    # The row changes only when the reviewer acts, never because a refit has reordered the queue.
    if session.on_screen is None or session.on_screen in project.checked.labels:
        session.on_screen = next(map(int, project.open_rows(suspects)), None)
    mind_the_audit(project)
    with st.container(border=True):
        if (row := session.on_screen) is None:
            text.success("No row is left in this queue.")
        else:
            _row(session, result, row)
    with line():
        undo_and_redo(session)
        # Buttons, since a select box would keep the focus and swallow the number keys.
        switch("Order", [USEFUL, SUSPECT], on_change=lambda: setattr(session, "on_screen", None))


def _row(session: Session, result: Result, row: int) -> None:
    project = session.project
    if session.has_features:
        left, right = st.columns(2, gap="large")
    else:
        left = right = st.container()
    with left:
        text.heading(f"Row {project.data.ids[row]}")
        one_row.evidence(project, row)
        one_row.verdicts(project, row)
        _choices(session, result, row)
    with right:
        one_row.group(project, row)
        one_row.neighbours(project, row)


def _other_view(result: Result, row: int, names: list[str]) -> str | None:
    """The class outside ``names`` that the model would rather give this row."""
    if result.classes[result.labels[row]] not in names:
        return result.classes[result.labels[row]]
    # With one candidate, the best other class is the only hint that the model can give.
    doubted = len(names) == 1 and result.rival_lead[row] > 0
    if doubted or result.preferred[row] >= 0:
        return result.classes[result.rival[row]]
    return None


def _choices(session: Session, result: Result, row: int) -> None:
    project, decisions = session.project, session.project.decisions
    row_id, candidates = project.data.ids[row], project.open_candidates(row)
    key = f"{row}-{len(decisions.done)}"
    said = [verdict.label for verdict in decisions.disputes.get(row, ())]
    names = list(dict.fromkeys([*candidates, *said]))
    shares = {result.classes[at]: share for at, share in result.shares(row).items()}
    if len(names) > deciding.NUMBER_KEYS:
        # Ranked by the shares as first seen, so that a refit cannot move the number keys.
        first_seen = session.remember(f"shares {row}", lambda: shares)
        names.sort(key=lambda name: -first_seen.get(name, 0))
    if not names:
        st.caption("Its candidates were all marked as wrong. Choose another class.")
    elif len(names) == 1:
        st.caption("Is its only candidate right? Press 1 if so, or choose another class.")
    else:
        st.caption("Which is right? Click, or press the grey number. The shares are the model's.")
    decide = once(session, lambda p, label: p.decide(row_id, label))
    deciding.label_buttons(names, key, decide, True, shares if len(names) > 1 else None)
    other = _other_view(result, row, names)
    if other is not None and other not in decisions.pins.ruled_out.get(row, ()):
        words = f"The model prefers **{text.escape(other)}**, which is not a candidate"
        button(words, decide, other, key=f"prefers-{key}-{other}", shortcut="M", wrap=True)
    with line():
        button("Skip", once(session, lambda p: p.skip(row_id)), key=f"skip-{key}", shortcut="S")
        deciding.other_class(project, key, decide)
        if len(candidates) > 1:
            rule_out = once(session, lambda p, label: p.rule_out(row_id, label), then=row)
            with st.popover("Rule one out", key=f"rule-{key}"):
                st.caption("Which is wrong?")
                listed = [name for name in names if name in candidates]
                deciding.label_buttons(listed, f"not-{key}", rule_out)


def bulk(session: Session, result: Result) -> None:
    project = session.project
    st.caption(
        "Accept the model's label for every open row that matches. They are exported as checked "
        "by you, and one Undo takes them all back."
    )
    mind_the_audit(project)
    keep = filters.ask(session, result, "bulk", least_confidence=0.95).matches(session, result)
    keep[list(project.decisions.disputes)] = False
    rows = project.open_rows()
    ids = project.data.ids[rows[keep[rows]]]
    accept = once(session, lambda p: p.is_current and p.accept(ids))
    with line():
        can = len(ids) and project.is_current
        button(f"Accept {count(len(ids), 'row')}", accept, type="primary", disabled=not can)
        undo_and_redo(session)
