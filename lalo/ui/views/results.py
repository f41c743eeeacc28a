"""The Fit page's results: the curve, what changed, and what the fit found."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from lalo.methods.majority import majority, majority_accuracy
from lalo.methods.method import choose_method
from lalo.methods.problem import Problem
from lalo.methods.result import BLIND_SPOT, Result
from lalo.plots import classes, runs
from lalo.progress import Step
from lalo.settings import Settings
from lalo.ui import text
from lalo.ui.session import Run, Session
from lalo.ui.widgets import chart, fit_prompt, guarded, link, watch
from lalo.wording import count, listing

SLOW_SECONDS = 1
EARLIER_SHOWN = 3
# Seconds to wait for a fit before drawing it live. That would double the time of a brief one.
PATIENCE, BRIEF_PATIENCE = 0.4, 1.5


def _name(session: Session, settings: Settings) -> str:
    name = "votes alone"
    if session.has_features:
        name = f"{settings.preset}, k {settings.k}, λ {settings.lam:g}, μ {settings.mu:g}"
    return f"{name}, {len(settings.left_out):,} left out" if settings.left_out else name


def _run_name(session: Session, run: Run) -> str:
    decided = f", {count(run.n_decided, 'decision')}" if run.n_decided else ""
    return f"Run {run.number}: {_name(session, run.settings)}{decided}"


def curve(session: Session) -> Result | None:
    """Draw the curve, live while a fit runs. Returns the result if it is current."""
    last = session.project.result
    is_brief = last is not None and last.seconds < SLOW_SECONDS
    session.fit_if_quick(BRIEF_PATIENCE if is_brief else PATIENCE)
    project, job = session.project, session.fit_job
    result = project.result if project.is_current else None
    status = (
        st.container(height=90, border=False, vertical_alignment="center")
        if result or (job and job.running)
        else st.container()
    )
    objective = (
        st.segmented_control(
            "Curve",
            ["Change", "Objective"],
            default="Change",
            required=True,
            key="curve",
            label_visibility="collapsed",
        )
        == "Objective"
    )
    earlier = (session.runs[:-1] if result else session.runs)[::-1][:EARLIER_SHOWN]

    def draw(steps: Sequence[Step]) -> None:
        before = [(_run_name(session, run), run.steps) for run in earlier]
        method = choose_method(Problem.of(project.data), project.settings)
        tolerance = project.settings.tolerance(len(project.data))
        chart(
            runs.convergence("This run", steps, before, objective, tolerance, method.turns),
            "convergence",
        )

    if result is not None:
        with status:
            _headline(session, result)
        draw(result.trace.steps)
        _details(session, result)
    elif job is not None and (job.running or job.value is not None):
        status.caption(f"Fitting: {_name(session, project.settings)}.")
        watch(job, "fit", lambda: draw(list(job.steps)))
    else:
        with status:
            fit_prompt(session)
        if earlier:
            draw([])
    return result


def _headline(session: Session, result: Result) -> None:
    data, runs_kept = session.project.data, session.runs
    changed = session.remember(
        "changed",
        lambda: (
            int((runs_kept[-1].labels != runs_kept[-2].labels).sum())
            if len(runs_kept) > 1
            else None
        ),
        result,
    )
    iterations = "Iterations to converge" if result.converged else "Iterations, not converged"
    metrics = [
        (iterations, str(len(result.trace.steps)), None),
        ("Labels changed", "–" if changed is None else f"{changed:,}", "Since the previous run."),
    ]
    mean, accuracy = session.project.expected_accuracy(), data.accuracy(result.labels)
    if result.is_calibrated:
        about = f"The mean confidence of the unchecked rows. {BLIND_SPOT}"
        metrics.append(("Expected accuracy", text.percent(mean), about))
    elif accuracy is None:
        metrics.append(("Mean confidence", f"{mean:.2f}", result.on_confidence))
    if accuracy is not None:
        about = "Against the truth column, which the fit never sees."
        vote = session.remember("vote", lambda: majority_accuracy(data))
        floor = data.random_pick_accuracy() if vote is None else vote
        metrics += [
            ("Accuracy", text.percent(accuracy), about),
            ("Random candidate" if vote is None else "Majority vote", text.percent(floor), None),
        ]
    if (error := data.mean_error(result.labels)) is not None:
        metrics.append(("Mean error", f"{error:.2f}", "How far a label is from the truth."))
    with st.container(horizontal=True, gap="medium"):
        for label, value, tip in metrics:
            st.metric(label, value, help=tip, width="content")


def _details(session: Session, result: Result) -> None:
    facts = [f"{_run_name(session, session.runs[-1])}: {result.how}, {result.seconds:.1f} s."]
    if any(step.stage > 1 for step in result.trace.steps):
        facts.append(result.method.stages)
    facts += result.findings()
    if result.is_calibrated:
        facts.append(f"The expected accuracy is the fit's own estimate. {BLIND_SPOT}")
    if result.pins_key and not result.trace.before_decisions().steps:
        facts.append(
            "This project was saved without the path before its decisions. A refit shows it."
        )
    st.caption(text.escape(" ".join(facts)))
    text.warnings(result.remarks(session.project.data))
    if result.may_leave and (left := result.outside(session.project.data.candidates).sum()):
        words = f"{count(left, 'label')} left the candidates. Inspect and the export mark them."
        st.info(words, icon=":material/logout:")
    elif result.truth_often_outside:
        _offer_outside(session, result)
    elif flagged := int((result.preferred >= 0).sum()):
        st.info(
            f"In {count(flagged, 'row')} the model strongly prefers a class that is not a "
            "candidate. Inspect can filter for them.",
            icon=":material/flag:",
        )
    link(session, "Inspect", "Next: see why each row got its label")


def _offer_outside(session: Session, result: Result) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        share = f"{result.outside_share:.0%}"
        text.warnings(
            [f"The truth seems to lie outside the candidates in {share} of rows or more."]
        )
        st.button(
            "Allow labels outside",
            icon=":material/logout:",
            on_click=guarded(session, session.set, replace(result.settings, allow_outside=True)),
        )


def findings(session: Session, result: Result) -> None:
    data = session.project.data
    if data.truth is not None and (truth := data.truth).max() >= 0:
        left, right = st.columns(2, gap="large")
        with left:
            st.subheader("Accuracy by iteration", anchor=False)
            chart(
                session.remember("by iteration", lambda: runs.accuracy_of(data, result), result),
                "accuracy",
            )
        with right:
            st.subheader("Confusion", anchor=False)
            chart(
                session.remember(
                    "confusion",
                    lambda: classes.confusion(truth, result.labels, result.classes, data.ordered),
                    result,
                ),
                "confusion",
            )
    if (votes := data.votes) is not None:
        top = session.remember("majority", lambda: majority(votes, data.candidates.shape))
        st.caption(
            "The label differs from the majority vote in "
            f"{count(((top >= 0) & (top != result.labels)).sum(), 'row')}."
        )
        if votes.names:
            link(session, "Annotators", "See how good each annotator is")
    elif not data.ordered:  # there a class is listed for being near the truth, not for misleading
        st.subheader("Distractors", anchor=False)
        found = result.distractors()
        used = (
            "This fit discounts them."
            if result.settings.distractor_penalty
            else "The recommended mode discounts them."
        )
        st.caption(
            text.escape(
                "Listed wrongly far more often than other classes: "
                f"{listing(result.classes[found], 8)}. {used}"
                if found.size
                else "No class is listed wrongly much more often than the others."
            )
        )
        chart(
            classes.false_listing(result.false_listing_rates, found, result.classes),
            "distractors",
        )
