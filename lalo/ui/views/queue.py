"""The Review page's queue: one row at a time, and accepting in bulk."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import streamlit as st

from lalo.messages import LaloError, count
from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.review.team import second_opinions
from lalo.review.verdicts import same_person
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import deciding, filters
from lalo.ui.views import row as one_row
from lalo.ui.views.deciding import once, undo_and_redo
from lalo.ui.widgets import LOOK_SECONDS, button, line, metric, redraw, switch

USEFUL, SUSPECT = "Most useful first", "Model prefers another class"
WAIT = "Accepting needs a model that is up to date with everybody's decisions."


def _frame(session: Session) -> tuple:
    """What the page depends on. Rows being judged are not redrawn for others' steps or a refit."""
    project = session.project
    audit = project.audit and (id(project.audit.rows), project.audit_is_stale)
    frame = project.data, audit, session.deleted
    if not session.on_screen:
        return *frame, project, session.room.held_by_others(session.tab)
    if session.invitation is None:  # the owner also sees an audit's figures
        return *frame, project.settings, project.audit
    return frame


def live_status(session: Session) -> None:
    """Everybody's progress."""
    drawn = _frame(session)

    @st.fragment(run_every=LOOK_SECONDS if session.slot or session.room.fit else None)
    def live() -> None:
        try:
            session.fit_if_quick()
        except LaloError:  # the page as a whole says that the invitation has ended
            redraw()
        if _frame(session) != drawn or session.problem:
            redraw()
        _status(session)

    live()


def _status(session: Session) -> None:
    project, runs, job = session.project, session.runs, session.room.fit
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
        if session.invitation is None and (disputes := project.decisions.disputes):
            metric("Disagreements", f"{len(disputes):,}", help="They come first in your queue.")
        with st.container(height=80, border=False, vertical_alignment="center"):
            if project.is_current:
                st.caption("The model is up to date with the decisions.")
            elif job is not None and job.will_deliver:
                st.caption("The model is learning from the latest decisions…")
            else:
                button("Refit with my decisions", session.room.start_fit, type="primary")
    if job is not None and job.error:
        text.error(job.error)


def sign(session: Session) -> None:
    if session.invitation is not None:
        text.caption(f"Reviewing as {session.reviewer}")
        return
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


def _due(session: Session) -> Iterator[int]:
    """Disagreements, which are for the owner, then second opinions, then the open rows."""
    project, suspects = session.project, st.session_state.get(session.key("Order")) == SUSPECT
    rows, disputes = project.open_rows(suspects).tolist(), project.decisions.disputes
    if session.invitation is not None:
        rows = [row for row in rows if row not in disputes]
    yield from takewhile(disputes.__contains__, rows)
    decisions = project.decisions
    seconds = second_opinions(decisions, project.data.ids, project.overlap, session.reviewer)
    # An unsigned answer is the owner's own, from before they typed a name.
    yield from (row for row in seconds if session.invitation or decisions.verdicts[row][0].by)
    yield from rows


def card(session: Session) -> None:
    with st.container(border=True):
        if rows := session.rows_for("queue", _due(session)):
            _row(session, *rows)
        else:
            text.success("No row is left in this queue for you.")
    with line():
        undo_and_redo(session, goes_back=True)
        # Buttons, since a select box would keep the focus and swallow the number keys.
        switch("Order", [USEFUL, SUSPECT], on_change=session.let_go)


def _row(session: Session, row: int) -> None:
    project = session.project
    if session.has_features:
        left, right = st.columns(2, gap="large")
    else:
        left = right = st.container()
    with left:
        text.heading(f"Row {project.data.ids[row]}")
        one_row.evidence(project, row)
        if _is_blind(session, row):
            _second_opinion(session, row)
            return
        _choices(session, project.latest_result(), row)
    with right:
        one_row.verdicts(project, row)
        one_row.group(project, row)
        one_row.neighbours(project, row)


def _is_blind(session: Session, row: int) -> bool:
    """Another person's label is shown only to the owner, and only to be settled."""
    decisions = session.project.decisions
    settles = row in decisions.disputes and session.invitation is None
    theirs = [v for v in decisions.verdicts.get(row, ()) if not same_person(v.by, session.reviewer)]
    return bool(theirs) and not settles


def _second_opinion(session: Session, row: int) -> None:
    """The model has learned the first answer, so nothing of the model's is shown either."""
    project, key = session.project, f"{row}-{session.presses}"
    decide = deciding.decider(session, row, is_blind=True)
    st.caption("Somebody else has answered this row. Give your own view, without seeing theirs.")
    names = project.data.classes[project.data.candidates[row]].tolist()
    deciding.label_buttons(names, key, decide, keys=True)
    with line():
        skip = once(session, lambda p: p.skip(p.data.ids[row]))
        button("Skip", skip, key=f"skip-{key}", shortcut="S")
        deciding.other_class(project, key, decide)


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
    key = f"{row}-{session.presses}"
    said = [verdict.label for verdict in decisions.disputes.get(row, ())]
    names = list(dict.fromkeys([*candidates, *said]))
    shares = {result.classes[at]: share for at, share in result.shares(row).items()}
    if len(names) > deciding.NUMBER_KEYS:
        # Ranked by the shares as first seen, so that a refit cannot move the number keys.
        first_seen = session.remember(f"shares {row}", lambda: shares)
        names.sort(key=lambda name: -first_seen.get(name, 0))
    if not names:
        st.caption("Its candidates were all marked as wrong. Choose another class.")
    elif said:  # the model may still hold the first answer, and would only echo it
        st.caption("Reviewers disagree. Which is right? Click, or press the grey number.")
        shares = {}
    elif len(names) == 1:
        st.caption("Is its only candidate right? Press 1 if so, or choose another class.")
    else:
        st.caption("Which is right? Click, or press the grey number. The shares are the model's.")
    decide = deciding.decider(session, row)
    deciding.label_buttons(names, key, decide, True, shares if len(names) > 1 else None)
    other = _other_view(result, row, names)
    if other is not None and other not in decisions.pins.ruled_out.get(row, ()):
        words = f"The model prefers **{text.escape(other)}**, which is not a candidate"
        button(words, decide, other, key=f"prefers-{key}-{other}", shortcut="M", wrap=True)
    with line():
        button("Skip", once(session, lambda p: p.skip(row_id)), key=f"skip-{key}", shortcut="S")
        deciding.other_class(project, key, decide)
        if len(candidates) > 1:
            rule_out = once(session, lambda p, label: p.rule_out(row_id, label), then=[row])
            with st.popover("Rule one out", key=f"rule-{key}"):
                st.caption("Which is wrong?")
                listed = [name for name in names if name in candidates]
                deciding.label_buttons(listed, f"not-{key}", rule_out)


def bulk(session: Session) -> None:
    project, result = session.project, session.project.latest_result()
    st.caption(
        "Accept the model's label for every open row that matches. They are exported as checked "
        "by you, and one Undo takes them all back."
    )
    keep, _ = filters.ask(session, result, "bulk", least_confidence=0.95)
    keep[list(project.decisions.disputes)] = False
    rows = project.open_rows()
    ids = project.data.ids[rows[keep[rows]]]

    def accept(latest: Project) -> None:
        if not latest.is_current:
            raise LaloError(f"Nothing was accepted, since others have just decided. {WAIT}")
        latest.accept(ids)

    with line():
        can = len(ids) and project.is_current
        words = f"Accept {count(len(ids), 'row')}"
        button(words, once(session, accept), type="primary", disabled=not can, help=WAIT)
        undo_and_redo(session)
