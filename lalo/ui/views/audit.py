"""The Review page's audit: blind checks of random rows, and what they show."""

import streamlit as st

from lalo.models.result import Result
from lalo.project.project import Project
from lalo.project.work import open_candidates, open_rows
from lalo.review.audit import MIN_FOR_CALIBRATION, Audit
from lalo.ui import text
from lalo.ui.figures.runs import reliability
from lalo.ui.session import Session
from lalo.ui.views import row as one_row
from lalo.ui.widgets import chart, guarded
from lalo.wording import count


def _start(project: Project) -> None:
    if project.is_current:
        project.start_audit()


def audit(session: Session, result: Result) -> None:
    project = session.project
    if project.audit is None:
        st.markdown(
            "An audit tells you how good the unchecked labels are. You label rows drawn at random, "
            "without seeing the model's answer. About 100 rows give a useful figure. "
            "Do it last: a later decision or change of settings makes it stale."
        )
        st.button(
            "Start an audit",
            type="primary",
            on_click=guarded(session, session.change, _start),
            disabled=not project.is_current or not len(open_rows(project)),
        )
        return
    if project.audit_is_stale:
        st.warning(
            "This audit is stale: decisions or settings have changed the model since it began. "
            "Its figures describe the earlier labels. Undo those changes, or end it and start "
            "another.",
            icon=":material/history:",
        )
    else:
        _card(session, project.audit)
    _findings(session, project.audit, result)
    st.button(
        "End the audit and learn from its answers",
        on_click=guarded(session, session.change, Project.end_audit),
        help="Its answers become decisions and the model is refitted. Its estimates then no "
        "longer apply.",
    )


def _card(session: Session, audit: Audit) -> None:
    data, row, number = session.project.data, audit.next_row, len(audit.answers)

    def answer(label: str) -> None:
        if session.project.audit is audit:
            session.change(lambda p: p.answer_audit(label))

    with st.container(border=True):
        if row is None:
            st.success("You have checked every row.", icon=":material/done_all:")
        else:
            left, right = st.columns(2, gap="large")
            with left:
                st.subheader(text.escape(f"Check {number + 1}: row {data.ids[row]}"), anchor=False)
                one_row.evidence(data, row)
            with right:
                st.caption(
                    "Which is right? Click, or press the grey number. There is no skipping: "
                    "leaving out hard rows would flatter the result."
                )
                one_row.label_buttons(
                    open_candidates(session.project, row), f"audit-{number}", answer, keys=True
                )
                one_row.other_class(session.project, f"audit-{number}", answer)
        st.button(
            "Undo",
            icon=":material/undo:",
            shortcut="Z",
            disabled=not number,
            on_click=guarded(session, session.change, lambda p: setattr(p, "audit", audit.undo())),
        )


def _findings(session: Session, audit: Audit, result: Result) -> None:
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
    columns[0].metric("Audited", f"{n:,}")
    columns[1].metric(
        f"Accuracy of the {audit.unchecked:,} {'then ' * project.audit_is_stale}unchecked",
        f"about {audit.right.mean():.0%}",
        help="Ambiguous rows only. Rows with one candidate, and rows decided in the queue, are "
        "not counted.",
    )
    columns[2].metric("Exact 95% interval", f"{low:.1%} to {high:.1%}")
    if project.audit_is_stale:
        return
    left, right = st.columns(2, gap="large")
    with left:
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
        _guarantee(audit, result, project.target)
        st.caption(
            "Fix the target and the number of checks beforehand: stopping as soon as the answer "
            "pleases weakens the promise. The export adds each row's `probability`, and "
            "`accepted`."
        )
    with right:
        chart(reliability(audit.reliability()), "reliability")


def _guarantee(audit: Audit, result: Result, target: float) -> None:
    guarantee = audit.guarantee(target)
    if (accepted := audit.accepted(guarantee)).size:
        lowest = result.confidence[accepted].min()
        st.success(
            f"Accept the {len(accepted):,} surest of the {audit.unchecked:,} unchecked rows "
            f"(confidence {lowest:.2f} and up, marked in the export): at least {target:.0%} of "
            "them are right, with 90% confidence.",
            icon=":material/verified:",
        )
    elif guarantee.more_checks is not None:
        st.info(
            f"No threshold can promise {target:.0%} yet. At the present error rate that takes "
            f"about {count(guarantee.more_checks, 'more check')}.",
            icon=":material/hourglass_top:",
        )
    else:
        st.warning(
            f"Even the surest rows look less than {target:.0%} right, so more checks are unlikely "
            "to help. Lower the target, or review more rows and audit again.",
            icon=":material/warning:",
        )
