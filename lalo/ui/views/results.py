"""The Fit page's results: the curve, what changed, and what the fit found."""

import re
from collections.abc import Sequence

import streamlit as st

from lalo.messages import count, listing
from lalo.methods.classical import majority_accuracy
from lalo.methods.problem import Problem, choose_method
from lalo.methods.result import BLIND_SPOT, Result
from lalo.plots import classes, runs
from lalo.progress import Step
from lalo.project.project import Project
from lalo.project.report import changes
from lalo.project.tables import totals_table
from lalo.settings import SETTINGS, as_shown
from lalo.ui import text
from lalo.ui.session import Run, Session
from lalo.ui.widgets import button, chart, figure, fit_status, line, link, metric, switch, table

EARLIER_SHOWN = 3
PATIENCE = 0.12  # seconds for a fit to end, or take its first steps, before it is drawn
SYMBOL = re.compile(r".*\((\w+)\)")  # in a setting's label, as in “Smoothness (λ)”


def _name(run: Run, project: Project) -> str:
    """An earlier run, by what was different then."""
    then, now, facts = run.settings, project.settings, []
    if then.preset != now.preset:
        facts.append(f"{then.preset} mode")
    else:
        for setting in SETTINGS:
            if (value := getattr(then, setting.name)) != getattr(now, setting.name):
                shown = ("on" if value else "off") if setting.kind is bool else as_shown(value)
                facts.append(SYMBOL.sub(r"\1", setting.label.lower()) + f" {shown}")
    if run.schema.named("group") != project.data.schema.named("group"):
        facts.append("other groups" if run.schema.named("group") else "no groups")
    elif run.schema is not project.data.schema:
        facts.append("read another way")
    if then.left_out != now.left_out:
        facts.append(f"{len(then.left_out):,} left out")
    if run.n_decided != len(project.decisions.pins.labels):
        facts.append(count(run.n_decided, "decision"))
    return f"Run {run.number}: {', '.join(facts) or 'same settings'}"


def curve(session: Session) -> Result | None:
    """Draw the curve, live while a fit runs. Returns the result if it is current."""
    result = session.result(PATIENCE)
    project, job = session.project, session.room.fit
    objective = switch("Curve", ["Change", "Objective"]) == "Objective"
    earlier = (session.runs[:-1] if result else session.runs)[::-1][:EARLIER_SHOWN]

    def draw(steps: Sequence[Step]) -> None:
        before = [(_name(run, project), run.steps) for run in earlier]
        turns = choose_method(Problem.of(project.data), project.settings).turns
        tolerance = project.settings.tolerance(len(project.data))
        chart(runs.convergence(steps, before, objective, tolerance, turns), "convergence")

    if result is None:
        fit_status(session, lambda: draw(list(job.steps) if job and job.running else []))
    else:
        draw(result.trace.steps)
        with line(gap="medium"):
            _figures(session, result)
        _details(session, result)
        _advice(session, result)
        link(session, "Inspect", "Next: see why each row got its label")
    return result


def _figures(session: Session, result: Result) -> None:
    data, changed = session.project.data, session.runs[-1].changed
    iterations = "Iterations to converge" if result.converged else "Iterations, not converged"
    metric(iterations, len(result.trace.steps))
    if changed is not None:
        metric("Labels changed", f"{changed.sum():,}", help="Since the previous run.")
    mean, accuracy = session.project.expected_accuracy(), data.accuracy(result.labels)
    if result.is_calibrated:
        metric("Expected accuracy", f"{mean:.1%}", help="The unchecked rows' mean confidence.")
    elif accuracy is None:
        metric("Mean confidence", f"{mean:.2f}", help=result.on_confidence)
    if accuracy is not None:
        about = "Against the truth column, which the fit never sees."
        metric("Accuracy", f"{accuracy:.1%}", help=about)
        if (vote := session.remember("vote", lambda: majority_accuracy(data))) is not None:
            metric("Majority vote", f"{vote:.1%}")
        else:
            metric("Random candidate", f"{data.random_pick_accuracy():.1%}")
    if (error := data.mean_error(result.labels)) is not None:
        metric("Mean error", f"{error:.2f}", help="How far a label is from the truth.")


def _details(session: Session, result: Result) -> None:
    found = [finding for finding in result.findings() if finding not in result.notes]
    if result.is_calibrated:
        found.append(f"The expected accuracy is the fit's own estimate. {BLIND_SPOT}")
    text.caption(" ".join(found))
    details = list(result.notes)
    if any(step.stage > 1 for step in result.trace.steps):
        details.append(result.method.stages)
    if result.pins_key and not result.trace.before_decisions().steps:
        details.append("The path before the decisions was not saved. A refit shows it.")
    title = f"Run {session.runs[-1].number}: {result.how}, {result.seconds:.1f} s"
    if details:
        st.expander(title, type="compact").text("\n".join(details))
    else:
        st.caption(title)


def _advice(session: Session, result: Result) -> None:
    data = session.project.data
    text.warnings(result.remarks(data))
    if result.may_leave and (left := result.outside(data.candidates).sum()):
        words = f"{count(left, 'label')} left the candidates. Inspect and the export mark them."
        text.info(words, "logout")
    elif result.truth_often_outside:
        share = f"{result.outside_share:.0%} of rows or more"
        with line():
            text.warning(f"The truth seems to lie outside the candidates in {share}.")
            button("Allow labels outside", lambda: session.adjust(allow_outside=True))
    elif flagged := int((result.preferred >= 0).sum()):
        words = "the model strongly prefers a class that is not a candidate"
        text.info(f"In {count(flagged, 'row')} {words}. Inspect can filter for them.", "flag")


def findings(session: Session, result: Result) -> None:
    project, data = session.project, session.project.data
    if data.truth is not None and data.truth.max() >= 0:
        left, right = st.columns(2, gap="large")
        with left:
            figure("Accuracy by iteration", lambda: runs.accuracy(data, result), result)
        with right:
            figure("Confusion", lambda: classes.confusion(project), result)
    if data.schema.taxonomy is not None:
        text.heading("Expected totals")
        table(totals_table(project).round(1), width="content")
        st.caption("To count a class, use its expected total: the sum of its shares over all rows.")
    if (votes := data.votes) is not None:
        differing = session.remember("changes", lambda: changes(project)["rows"].sum(), result)
        st.caption(f"The label differs from the majority vote in {count(differing, 'row')}.")
        if votes.names:
            link(session, "Annotators", "See how good each annotator is")
    elif not data.ordered:  # there a class is listed for being near the truth, not for misleading
        figure("Distractors", lambda: classes.distractors(project), result)
        if (found := result.distractors()).size:
            names = listing(result.classes[found], 8)
            who = "This fit" if result.settings.distractor_penalty else "The recommended mode"
            text.caption(
                f"Listed wrongly far more often than the rest: {names}. {who} discounts them."
            )
        else:
            st.caption("No class is listed wrongly much more often than the others.")
