"""The Review page's queue: one row at a time, then bulk accept and files."""

from collections.abc import Callable

import streamlit as st

from lalo.io.csv_writer import to_csv
from lalo.models.result import Result
from lalo.project.project import Project
from lalo.project.tables import decisions_table, queue_table
from lalo.project.work import checked, open_candidates, open_rows
from lalo.review.decisions import Action
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import filters
from lalo.ui.views import row as one_row
from lalo.ui.views.files import uploaded
from lalo.ui.widgets import download, fit_prompt, guarded, watch
from lalo.wording import count, quote

ORDERS = ("Least sure first", "Model prefers another class")


def status(session: Session, result: Result) -> None:
    project, runs = session.project, session.runs
    done = checked(project).labels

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
        "Open", f"{len(open_rows(project)):,}", help="Ambiguous rows that nobody has checked."
    )
    columns[2].metric(
        "Other labels changed",
        "–" if moved is None else f"{moved:,}",
        help="By the last refit, which spreads your decisions to similar rows.",
    )
    with columns[3], st.container(height=80, border=False, vertical_alignment="center"):
        job = session.fit_job
        if project.is_current:
            st.caption("The model is up to date with your decisions.")
        elif job is not None and (job.running or job.value is not None):
            watch(job, "refit", every=0.7)
        else:
            st.button("Refit with my decisions", on_click=session.start_fit, type="primary")
    if not project.is_current and job is not None and job.error:
        fit_prompt(session)


def _describe(project: Project, action: Action) -> str:
    if len(action.rows) > 1:
        return f"{count(len(action.rows), 'row')} labelled at once"
    verb = {"label": "is", "rule out": "is not", "skip": "skipped"}[action.kind]
    return " ".join([f"row {project.data.ids[action.rows[0]]} {verb}", *map(quote, action.labels)])


def card(session: Session, result: Result) -> None:
    project = session.project
    order = st.session_state.get("order") or ORDERS[0]
    # The row changes only when the reviewer acts, never because a refit has reordered the queue.
    if session.on_screen is None or session.on_screen in checked(project).labels:
        session.on_screen = next(map(int, open_rows(project, suspects=order != ORDERS[0])), None)
    _mind_the_audit(project)
    with st.container(border=True):
        if session.on_screen is None:
            st.success("No row is left in this queue.", icon=":material/done_all:")
        else:
            _row(session, result, session.on_screen)
    with st.container(horizontal=True, vertical_alignment="center"):
        done, undone = project.decisions.done, project.decisions.undone
        st.button(
            "Undo",
            icon=":material/undo:",
            shortcut="Z",
            disabled=not done,
            on_click=_undo,
            args=(session,),
        )
        st.button(
            "Redo",
            icon=":material/redo:",
            shortcut="Y",
            disabled=not undone,
            on_click=_act,
            args=(session, Project.redo),
        )
        st.caption(
            text.escape(
                f"{'Not saved' if session.unsaved else 'Saved'}: {_describe(project, done[-1])}."
            )
            if done
            else "No decisions yet."
        )
        st.selectbox(
            "Order",
            ORDERS,
            key="order",
            label_visibility="collapsed",
            width=260,
            on_change=lambda: setattr(session, "on_screen", None),
        )


def _mind_the_audit(project: Project) -> None:
    if project.audit is not None and not project.audit_is_stale:
        st.info(
            "An audit is under way. A decision here refits the model, which makes the audit stale.",
            icon=":material/history:",
        )


def _act(session: Session, edit: Callable[[Project], object]) -> None:
    if session.change(edit):
        session.on_screen = None


def _undo(session: Session) -> None:
    done = session.project.decisions.done
    if done and session.change(Project.undo) and len(done[-1].rows) == 1:
        session.on_screen = done[-1].rows[0]


def _row(session: Session, result: Result, row: int) -> None:
    project = session.project
    data = project.data
    row_id, names = data.ids[row], open_candidates(project, row)
    shares = {result.classes[at]: share for at, share in result.shares(row).items()}
    if len(names) > 9:  # chosen once for this row, so that a refit cannot move the number keys
        ranked = sorted(names, key=lambda name: -shares.get(name, 0))
        names = [name for name in session.remember(f"keys {row}", lambda: ranked) if name in names]

    def if_shown(edit: Callable[[Project], object]) -> None:
        if session.on_screen == row:  # a key pressed twice must not act on a row nobody has seen
            _act(session, edit)

    def decide(label: str) -> None:
        if_shown(lambda p: p.decide(row_id, label))

    def rule_out(label: str) -> None:
        if session.change(lambda p: p.rule_out(row_id, label)) and len(names) == 2:
            session.on_screen = None

    key = f"{row}-{len(project.decisions.done)}"
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader(text.escape(f"Row {row_id}"), anchor=False)
        one_row.evidence(data, row)
        if result.preferred[row] >= 0 or result.classes[result.labels[row]] not in names:
            best = result.preferred[row] if result.preferred[row] >= 0 else result.labels[row]
            st.caption(
                text.escape(
                    f"The model prefers {quote(result.classes[best])}, which is not a candidate."
                )
            )
        st.caption("Which is right? Click, or press the grey number. The shares are the model's.")
        one_row.label_buttons(names, key, decide, keys=True, shares=shares)
        with st.container(horizontal=True):
            st.button(
                "Skip",
                key=f"skip-{key}",
                shortcut="S",
                on_click=if_shown,
                args=(lambda p: p.skip(row_id),),
            )
            one_row.other_class(project, key, decide)
            with st.popover("Rule one out", disabled=len(names) < 2, key=f"rule-{key}"):
                for at, name in enumerate(names[:30]):
                    st.button(
                        f"Not {text.escape(name)}",
                        key=f"not-{key}-{at}",
                        on_click=rule_out,
                        args=(name,),
                    )
    with right:
        one_row.neighbours(project, row)


def bulk(session: Session, result: Result) -> None:
    project = session.project
    st.caption(
        "Accept the model's label for every open row that matches. They are exported as checked "
        "by you, and one Undo takes them all back."
    )
    _mind_the_audit(project)
    keep = filters.matching(session, result, filters.ask(session, result, "bulk", (0.95, 1.0)))
    rows = open_rows(project)
    ids = project.data.ids[rows[keep[rows]]]
    st.button(
        f"Accept {count(len(ids), 'row')}",
        type="primary",
        disabled=not len(ids) or not project.is_current,
        on_click=guarded(session, session.change, lambda p: p.is_current and p.accept(ids)),
    )


def files(session: Session, result: Result) -> None:
    project = session.project
    key = session.key(f"decisions-{len(project.decisions.done)}")

    def take() -> None:
        if (source := uploaded(key)) is not None:
            session.change(lambda p: session.notices.extend(p.import_decisions(source)))

    st.caption(
        "Download the queue, have its `label` column filled in anywhere, and upload it. Rows "
        "left empty stay open."
    )
    with st.container(horizontal=True):
        download(
            "Queue",
            lambda: to_csv(queue_table(project, open_rows(project))),
            "queue.csv",
        )
        download(
            "Decisions so far",
            lambda: to_csv(decisions_table(project)),
            "decisions.csv",
            disabled=not checked(project).labels,
        )
    _mind_the_audit(project)
    st.file_uploader(
        "Decisions, with the columns id and label", key=key, on_change=guarded(session, take)
    )
