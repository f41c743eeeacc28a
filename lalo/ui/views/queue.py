"""The Review page's queue: one row at a time, and accepting in bulk."""

from collections.abc import Callable

import streamlit as st

from lalo.methods.result import Result
from lalo.project.project import Project
from lalo.review.decisions import Action, Decisions
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import filters
from lalo.ui.views import row as one_row
from lalo.ui.widgets import fit_prompt, run_script, watch
from lalo.wording import count, quote

ORDERS = ("Most useful first", "Model prefers another class")


def status(session: Session, result: Result) -> None:
    project, runs = session.project, session.runs
    done = project.checked.labels

    def others_changed() -> int | None:
        if len(runs) < 2 or runs[-1].settings != runs[-2].settings:
            return None
        changed = runs[-1].labels != runs[-2].labels
        changed[list(done)] = False
        return int(changed.sum())

    moved = session.remember("others", others_changed, result)
    columns = st.columns([1, 1, 1.3, 2.2], vertical_alignment="center")
    columns[0].metric("Checked", f"{len(done):,}")
    columns[1].metric(
        "Open",
        f"{len(project.open_rows()):,}",
        help="Unchecked rows that have several candidates, or a single doubtful one.",
    )
    columns[2].metric(
        "Other labels changed",
        "–" if moved is None else f"{moved:,}",
        help="By the last refit, which spreads your decisions to similar rows."
        if session.has_features
        else "By the last refit, which learns from your decisions whom to trust.",
    )
    with columns[3], st.container(height=80, border=False, vertical_alignment="center"):
        job = session.fit_job
        if session.conflict:
            st.caption("These figures are from before the other tab's change.")
        elif project.is_current:
            st.caption("The model is up to date with your decisions.")
        elif job is not None and (job.running or job.value is not None):
            watch(job, "refit", every=0.7)
        else:
            st.button("Refit with my decisions", on_click=session.start_fit, type="primary")
    if not project.is_current and job is not None and job.error:
        fit_prompt(session)


def sign(session: Session) -> None:
    def named() -> None:
        session.reviewer = st.session_state["reviewer"].strip()

    st.text_input(
        "Your name",
        session.reviewer,
        key="reviewer",
        on_change=named,
        placeholder="Your name, for your decisions",
        label_visibility="collapsed",
        icon=":material/person:",
        width=270,
    )


def _describe(project: Project, action: Action) -> str:
    if action.wrong:
        right = count(len(action.rows) - len(action.wrong), "row")
        return f"{right} accepted, and {len(action.wrong):,} marked wrong"
    if len(action.rows) > 1:
        return f"{count(len(action.rows), 'row')} labelled at once"
    verb = {"label": "is", "rule out": "is not", "skip": "skipped"}[action.kind]
    return " ".join([f"row {project.data.ids[action.rows[0]]} {verb}", *map(quote, action.labels)])


def card(session: Session, result: Result) -> None:
    project = session.project
    order = st.session_state.get("order") or ORDERS[0]
    # The row changes only when the reviewer acts, never because a refit has reordered the queue.
    if session.on_screen is None or session.on_screen in project.checked.labels:
        session.on_screen = next(map(int, project.open_rows(suspects=order != ORDERS[0])), None)
    mind_the_audit(project)
    with st.container(border=True):
        if session.on_screen is None:
            st.success("No row is left in this queue.", icon=":material/done_all:")
        else:
            _row(session, result, session.on_screen)
    with st.container(horizontal=True, vertical_alignment="center"):
        undo_and_redo(session)
        # Buttons, since a select box would keep the focus and swallow the number keys.
        st.segmented_control(
            "Order",
            ORDERS,
            default=ORDERS[0],
            required=True,
            key="order",
            persist_state="session",
            label_visibility="collapsed",
            on_change=lambda: setattr(session, "on_screen", None),
        )


def undo_and_redo(session: Session) -> None:
    project = session.project
    done, undone = project.decisions.done, project.decisions.undone
    taken_back = done[-1].rows[0] if done and len(done[-1].rows) == 1 else None
    st.button(
        "Undo",
        key=f"undo-{len(done)}",
        icon=":material/undo:",
        shortcut="Z",
        disabled=not done,
        on_click=act,
        args=(session, project.decisions, Project.undo, taken_back),
    )
    st.button(
        "Redo",
        key=f"redo-{len(done)}",
        icon=":material/redo:",
        shortcut="Y",
        disabled=not undone,
        on_click=act,
        args=(session, project.decisions, Project.redo),
    )
    saved = "Not saved" if session.unsaved else "Saved"
    st.caption(
        text.escape(f"{saved}: {_describe(project, done[-1])}.") if done else "No decisions yet."
    )
    run_script("keys.js")


def mind_the_audit(project: Project) -> None:
    if project.audit is not None and not project.audit_is_stale:
        st.info(
            "An audit is under way. A decision here refits the model, which makes the audit stale.",
            icon=":material/history:",
        )


def act(
    session: Session, shown: Decisions, edit: Callable[[Project], object], then: int | None = None
) -> None:
    """Apply ``edit``, and show the row ``then`` or else the next in the queue.

    A press counts only while the decisions are still those ``shown`` with its button. So a press
    that arrives twice is saved once, and never acts on a row that nobody has seen.
    """
    with session.lock:
        if session.project.decisions is shown and session.change(edit):
            session.on_screen = then


def _other_view(result: Result, row: int, names: list[str]) -> str | None:
    """The class outside ``names`` that the model would rather give this row."""
    if result.classes[result.labels[row]] not in names:
        return result.classes[result.labels[row]]
    # With one candidate, the best other class is the only hint that the model can give.
    doubted = len(names) == 1 and result.rival_lead[row] > 0
    if doubted or result.preferred[row] >= 0:
        return result.classes[result.rival[row]]
    return None


def _row(session: Session, result: Result, row: int) -> None:
    project = session.project
    data, shown = project.data, project.decisions
    row_id, names = data.ids[row], project.open_candidates(row)
    said = [verdict.label for verdict in shown.disputes.get(row, ())]
    candidates, names = names, list(dict.fromkeys([*names, *said]))
    shares = {result.classes[at]: share for at, share in result.shares(row).items()}
    if len(names) > one_row.NUMBER_KEYS:
        # Ranked once for this row, so that a refit cannot move the number keys.
        listed = dict.fromkeys([*data.classes[data.candidates[row]], *said])
        ranked = sorted(listed, key=lambda name: -shares.get(name, 0))
        names = [name for name in session.remember(f"keys {row}", lambda: ranked) if name in names]

    def decide(label: str) -> None:
        act(session, shown, lambda p: p.decide(row_id, label))

    def rule_out(label: str) -> None:
        act(session, shown, lambda p: p.rule_out(row_id, label), then=row)

    key = f"{row}-{len(shown.done)}"
    if result.neighbours is None:
        left = right = st.container()
    else:
        left, right = st.columns(2, gap="large")
    with left:
        st.subheader(text.escape(f"Row {row_id}"), anchor=False)
        one_row.evidence(session.project, row)
        one_row.verdicts(project, row)
        if not names:
            st.caption("Its candidates were all marked as wrong. Choose another class.")
        elif len(names) == 1:
            st.caption("Is its only candidate right? Press 1 if so, or choose another class.")
        else:
            st.caption(
                "Which is right? Click, or press the grey number. The shares are the model's."
            )
        one_row.label_buttons(names, key, decide, True, shares if len(names) > 1 else None)
        other = _other_view(result, row, names)
        if other is not None and other not in shown.pins.ruled_out.get(row, ()):
            st.button(
                f"The model prefers **{text.escape(other)}**, which is not a candidate",
                key=f"prefers-{key}-{other}",
                shortcut="M",
                wrap=True,
                on_click=decide,
                args=(other,),
            )
        with st.container(horizontal=True):
            st.button(
                "Skip",
                key=f"skip-{key}",
                shortcut="S",
                on_click=act,
                args=(session, shown, lambda p: p.skip(row_id)),
            )
            one_row.other_class(project, key, decide)
            if len(candidates) > 1:
                with st.popover("Rule one out", key=f"rule-{key}"):
                    st.caption("Which is wrong?")
                    one_row.label_buttons(
                        [n for n in names if n in candidates], f"not-{key}", rule_out, keys=False
                    )
    with right:
        one_row.group(project, row)
        one_row.neighbours(project, row)


def bulk(session: Session, result: Result) -> None:
    project = session.project
    st.caption(
        "Accept the model's label for every open row that matches. They are exported as checked "
        "by you, and one Undo takes them all back."
    )
    mind_the_audit(project)
    keep = filters.matching(
        session, result, filters.ask(session, result, "bulk", (0.95, 1.0))
    ).copy()
    keep[list(project.decisions.disputes)] = False
    rows = project.open_rows()
    ids = project.data.ids[rows[keep[rows]]]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Accept {count(len(ids), 'row')}",
            type="primary",
            disabled=not len(ids) or not project.is_current,
            on_click=act,
            args=(session, project.decisions, lambda p: p.is_current and p.accept(ids)),
        )
        undo_and_redo(session)
