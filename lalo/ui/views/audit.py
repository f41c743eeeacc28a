"""The Review page's audit: blind checks of random rows, and what they show."""

import streamlit as st

from lalo.methods.result import Result
from lalo.plots.runs import reliability
from lalo.project.project import Project
from lalo.review.audit import MIN_FOR_CALIBRATION, Audit
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, guarded
from lalo.wording import count

NUMBER_KEYS = 9


def _start(project: Project) -> None:
    if project.is_current:
        project.start_audit()


def audit(session: Session, result: Result) -> None:
    project = session.project
    if project.audit is None:
        _invitation(session)
        return
    if not project.is_current and project.audit.pins_key == project.decisions.pins.key:
        st.info("The audit goes on once the model is refitted.", icon=":material/hourglass_top:")
    elif project.audit_is_stale:
        st.warning(
            "This audit is stale: decisions or settings have changed the model since it began. "
            "Its figures describe the earlier labels. Undo those changes, or end it and start "
            "another.",
            icon=":material/history:",
        )
    else:
        if left_out := project.n_outside_audit:
            st.info(
                f"This audit did not draw from {count(left_out, 'row')}, so it says nothing of "
                "them and does not accept them. They were added later, or had one candidate in "
                "release 0.1.0. A new audit covers them too.",
                icon=":material/info:",
            )
        _card(session, project.audit)
    _findings(session, project.audit)
    _ending(session, project.audit)


def _invitation(session: Session) -> None:
    project, done = session.project, session.project.decisions.done

    def bring_back() -> None:
        if session.project.decisions.done is done:  # a second click must not undo more
            session.change(Project.undo)

    if done and done[-1].audit is not None:
        st.success(
            f"The audit has ended after {count(len(done[-1].audit.answers), 'answer')}. The labels "
            "that you gave are now decisions.",
            icon=":material/done_all:",
        )
        st.button("Undo: bring the audit back", icon=":material/undo:", on_click=bring_back)
    st.markdown(
        "An audit tells you how good the unchecked labels are, also in rows with one candidate. "
        "You label rows drawn at random, without seeing the model's answer, and stop when you "
        "like. About 100 rows give a useful figure. Do it last: a later decision or change of "
        "settings makes it stale."
    )
    st.button(
        "Start an audit",
        type="primary",
        on_click=guarded(session, session.change, _start),
        disabled=not project.is_current or len(project.checked.labels) == len(project.data),
    )


def _ending(session: Session, audit: Audit) -> None:
    with st.popover("End the audit…", key=f"end-audit-{len(session.project.decisions.done)}"):
        st.markdown(
            f"End it after {count(len(audit.answers), 'answer')}? The labels that you gave become "
            "decisions and the model learns from them. The interval and the promise then no "
            "longer apply, and `accepted` leaves the export, so **export first** if you need it."
        )
        st.button(
            "Yes, end it and learn from its answers",
            type="primary",
            on_click=guarded(session, session.change, Project.end_audit),
        )
        st.caption("Press Esc or click elsewhere to keep auditing.")


def _choices(project: Project, row: int) -> list[str]:
    """The classes that get a button. A lone candidate would invite a nod, so it gets company.

    The order is the data's and the same for every row, so it gives no hint.
    """
    names = project.open_candidates(row)
    if len(names) > 1:
        return names
    data = project.data
    usual = data.classes[(-data.candidates.sum(axis=0)).argsort(kind="stable")]
    shown = list(dict.fromkeys([*names, *usual]))[:NUMBER_KEYS]
    return [name for name in data.classes if name in shown]


def _card(session: Session, audit: Audit) -> None:
    data, row, number = session.project.data, audit.next_row, len(audit.answers)

    def answer(label: str | None) -> None:
        if session.project.audit is audit:
            session.change(lambda p: p.answer_audit(label))

    def take_back() -> None:
        if session.project.audit is audit:
            session.change(lambda p: setattr(p, "audit", audit.undo()))

    with st.container(border=True):
        if row is None:
            st.success("You have seen every row.", icon=":material/done_all:")
        else:
            left, right = st.columns(2, gap="large")
            with left:
                st.subheader(text.escape(f"Check {number + 1}: row {data.ids[row]}"), anchor=False)
                is_lone = len(session.project.open_candidates(row)) < 2  # its votes would tell it
                one_row.evidence(session.project, row, with_votes=not is_lone)
            with right:
                st.caption(
                    "Which is right? Click, or press the grey number. “Can't tell” counts as a "
                    "mistake: leaving out hard rows would flatter the result."
                )
                key = f"audit-{number}"
                one_row.label_buttons(_choices(session.project, row), key, answer, keys=True)
                with st.container(horizontal=True):
                    one_row.other_class(session.project, key, answer)
                    st.button(
                        "Can't tell",
                        key=f"unclear-{key}",
                        shortcut="0",
                        on_click=answer,
                        args=(None,),
                    )
        st.button(
            "Undo",
            icon=":material/undo:",
            shortcut="Z",
            disabled=not number,
            on_click=take_back,
        )


def _findings(session: Session, audit: Audit) -> None:
    project, n = session.project, len(audit.answers)
    if n < MIN_FOR_CALIBRATION and audit.unchecked:
        st.progress(
            n / MIN_FOR_CALIBRATION,
            f"{count(n, 'row')} audited. Figures appear from {MIN_FOR_CALIBRATION}.",
        )
        return
    if not audit.unchecked:
        return
    low, high = audit.interval()
    columns = st.columns(3)
    with columns[0], st.container(horizontal=True, vertical_alignment="bottom"):
        st.metric("Audited", f"{n:,}", width="content")
        if audit.unclear:
            st.caption(f"{audit.unclear:,} of them “can't tell”, counted as wrong")
    when = "then " if project.audit_is_stale else ""
    columns[1].metric(
        f"Accuracy of the {audit.unchecked:,} {when}unchecked",
        f"about {audit.right.mean():.0%}",
        help="Of the rows that this audit draws from and has not shown you yet.",
    )
    columns[2].metric(
        "95% interval",
        f"{low:.1%} to {high:.1%}",
        help="It holds whenever you stop, which makes it wider than one for a fixed sample.",
    )
    if project.audit_is_stale:
        return
    left, right = st.columns(2, gap="large")
    with left:
        _guarantee(project, audit)
        st.session_state["target"] = round(100 * project.target)
        aim = guarded(
            session,
            session.change,
            lambda p: setattr(p, "target", st.session_state["target"] / 100),
        )
        st.slider(
            "I need at least this share to be right",
            50,
            99,
            key="target",
            format="%d%%",
            on_change=aim,
        )
        st.caption(
            "Stop, or move the target, whenever you like: the promise allows for both. The export "
            "adds each row's `probability`, and marks as `accepted` the rows that you checked or "
            "that the promise covers."
        )
    with right:
        chart(reliability(audit.reliability()), "reliability")


def _guarantee(project: Project, audit: Audit) -> None:
    target = project.target
    guarantee = audit.guarantee(target)
    if (accepted := audit.accepted(guarantee)).size:
        rows = count(audit.unchecked, "unchecked row")
        if audit.unclear or project.n_outside_audit:  # those rows are unchecked too
            rows = f"{count(audit.unchecked, 'row')} left in this audit"
        which = f"all {rows}"
        if len(accepted) < audit.unchecked:
            which = f"the {len(accepted):,} surest of the {rows}"
        alone = int((project.data.candidates[accepted].sum(axis=1) == 1).sum())
        among = f" They include {count(alone, 'row')} with one candidate." if alone else ""
        st.success(
            f"Accept {which}: at least {target:.0%} of them are right, with 90% confidence.{among} "
            "Find them by `accepted` in the export, not by `confidence`.",
            icon=":material/verified:",
        )
    elif guarantee.more_checks is not None:
        st.info(
            f"No rows can be promised at {target:.0%} yet. At the present error rate that takes "
            f"about {count(guarantee.more_checks, 'more check')}.",
            icon=":material/hourglass_top:",
        )
    else:
        st.warning(
            f"Even the surest rows look less than {target:.0%} right, so more checks are unlikely "
            "to help. Lower the target, or review more rows and audit again.",
            icon=":material/warning:",
        )
