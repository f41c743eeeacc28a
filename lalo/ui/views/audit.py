"""The Review page's audit: blind checks of random rows, and what they show."""

import streamlit as st

from lalo.messages import count
from lalo.plots.runs import reliability
from lalo.project.project import Project
from lalo.review.audit import MIN_FOR_CALIBRATION, Audit
from lalo.ui import text
from lalo.ui.room import draw_audit
from lalo.ui.session import Session
from lalo.ui.views import row as one_row
from lalo.ui.views.deciding import NUMBER_KEYS, label_buttons, once, other_class
from lalo.ui.widgets import button, chart, line, metric, share_slider


def audit(session: Session) -> None:
    project = session.project
    if project.audit is None or project.audit_is_stale:
        session.let_go()
    if project.audit is None:
        _invitation(session)
        return
    same_decisions = project.audit.pins_key == project.decisions.pins.key
    if not project.is_current and (same_decisions or not project.audit.said):
        text.info("The audit goes on once the model is refitted.", "hourglass_top")
    elif project.audit_is_stale and session.invitation is not None:
        words = "This page goes on once the owner has undone that, or ended the audit."
        text.info(f"The audit is paused, because the model has changed. {words}", "hourglass_top")
    elif project.audit_is_stale:
        text.warning(
            "This audit is stale: decisions or settings have changed the model since it began. "
            "Its figures describe the earlier labels. Undo those changes, or end it and start "
            "another."
        )
    else:
        if session.invitation is None and (left_out := project.n_outside_audit):
            text.info(
                f"This audit did not draw from {count(left_out, 'row')}, so it says nothing of "
                "them and does not accept them. They were added later, or had one candidate in "
                "release 0.1.0. A new audit covers them too."
            )
        with st.container(border=True):
            _card(session, project.audit)
    if session.invitation is None:
        _findings(session, project.audit)
        _ending(session, project.audit)


def _invitation(session: Session) -> None:
    project, last = session.project, session.project.decisions.last_done(session.reviewer)
    if last is not None and last.audit is not None:
        ended = f"The audit has ended after {count(len(last.audit.said), 'answer')}."
        text.success(f"{ended} The labels that you gave are now decisions.")
        button("Undo: bring the audit back", once(session, Project.undo), icon=":material/undo:")
    st.markdown(
        "An audit tells you how good the unchecked labels are, also in rows with one candidate. "
        "You label rows drawn at random, without seeing the model's answer, and stop when you "
        "like. About 100 rows give a useful figure. Do it last: a later decision or change of "
        "settings makes it stale."
    )
    can = len(project.checked.labels) < len(project.data)
    start = once(session, draw_audit)
    button("Start an audit", start, type="primary", disabled=not can)


def _ending(session: Session, audit: Audit) -> None:
    with st.popover("End the audit…", key=f"end-audit-{session.presses}"):
        st.markdown(
            f"End it after {count(len(audit.said), 'answer')}? The labels that you gave become "
            "decisions and the model learns from them. The interval and the promise then no "
            "longer apply, and `accepted` leaves the export, so **export first** if you need it."
        )
        end = once(session, Project.end_audit)
        button("Yes, end it and learn from its answers", end, type="primary")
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
    project, part = session.project, audit.rows[:MIN_FOR_CALIBRATION].tobytes()  # names this draw
    row = next(iter(session.rows_for(part, audit.waiting())), None)

    def give(latest: Project, label: str | None) -> None:
        assert row is not None
        if latest.audit is not None and row in latest.audit.rows:
            latest.answer_audit(label, latest.data.ids[row])
        elif label is not None:  # the owner has just ended the audit, and the answer still counts
            latest.decide(latest.data.ids[row], label, settle=False)

    answer, key = once(session, give), f"audit-{session.presses}"
    if row is None:
        text.success("No row is left to check.")
    else:
        left, right = st.columns(2, gap="large")
        with left:
            text.heading(f"Check {(audit.rows == row).argmax() + 1}: row {project.data.ids[row]}")
            is_lone = len(project.open_candidates(row)) < 2  # its votes would tell it
            one_row.evidence(project, row, with_votes=not is_lone)
        with right:
            st.caption(
                "Which is right? Click, or press the grey number. “Can't tell” counts as a "
                "mistake: leaving out hard rows would flatter the result."
            )
            label_buttons(_choices(project, row), key, answer, keys=True)
            with line():
                other_class(project, key, answer)
                button("Can't tell", answer, None, key=f"unclear-{key}", shortcut="0")
    last = audit.last_by(session.reviewer)
    take_back = once(
        session,
        lambda p: setattr(p, "audit", p.audit and p.audit.undo(p.reviewer)),
        then=[audit.rows[last.position]] if last else [],
    )
    button("Undo", take_back, icon=":material/undo:", shortcut="Z", disabled=not last)
    if early := len({answer.position for answer in audit.said}) - len(audit.answers):
        st.caption(f"{count(early, 'answer')} will count once the rows drawn earlier have theirs.")


def _findings(session: Session, audit: Audit) -> None:
    project, n = session.project, len(audit.answers)
    if not audit.unchecked:
        return
    if n < MIN_FOR_CALIBRATION:
        words = f"{count(n, 'row')} audited. Figures appear from {MIN_FOR_CALIBRATION}."
        st.progress(n / MIN_FOR_CALIBRATION, words)
        return
    with line(vertical_alignment="bottom", gap="large"):
        rows = f"{audit.unchecked:,} {'then ' if project.audit_is_stale else ''}unchecked"
        about = "Of the rows that this audit draws from and has not shown you yet."
        metric(f"Accuracy of the {rows}", f"about {audit.right.mean():.0%}", help=about)
        about = "It holds whenever you stop, which makes it wider than one for a fixed sample."
        metric("95% interval", "{:.1%} to {:.1%}".format(*audit.interval()), help=about)
        metric("Audited", f"{n:,}")
        if audit.unclear:
            st.caption(f"{audit.unclear:,} of them “can't tell”, counted as wrong")
    if project.audit_is_stale:
        return
    left, right = st.columns(2, gap="large")
    with left:
        _guarantee(project, audit)
        share_slider(session, "I need at least this share to be right", "target", 50, 99)
        st.caption(
            "Stop, or move the target, whenever you like: the promise allows for both. The export "
            "adds each row's `probability`, and marks as `accepted` the rows that you checked or "
            "that the promise covers."
        )
    with right:
        chart(reliability(project), "reliability")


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
        more = count(guarantee.more_checks, "more check")
        pace = f"At the present error rate that takes about {more}."
        text.info(f"No rows can be promised at {target:.0%} yet. {pace}", "hourglass_top")
    else:
        text.warning(
            f"Even the surest rows look less than {target:.0%} right, so more checks are unlikely "
            "to help. Lower the target, or review more rows and audit again."
        )
