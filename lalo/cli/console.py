"""Progress, notes and what a command says about a fit. All go to standard error."""

import sys

from lalo.data.structure import likely_group
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.messages import count, listing, quote
from lalo.methods.classical import majority_accuracy
from lalo.methods.problem import Problem, settings_used
from lalo.methods.result import BLIND_SPOT, Result
from lalo.progress import Bar
from lalo.project.project import Project
from lalo.project.tables import has_annotators, totals_table
from lalo.schema.report import Report
from lalo.settings import SETTINGS, Settings


class Console(Bar):
    """A progress bar that makes way for what is said."""

    def __init__(self, quiet: bool) -> None:
        super().__init__(hidden=quiet, patience=0)
        self.quiet = quiet

    def watcher(self) -> Watcher:
        """What goes online is told of even when quiet."""
        return Watcher(self, lambda job: self.say(str(job), always=job.goes_online))

    def say(self, *lines: str, always: bool = False) -> None:
        self.clear()
        for line in lines if always or not self.quiet else ():
            print(line, file=sys.stderr)

    def warn(self, *lines: str) -> None:
        self.say(*(f"warning: {line}" for line in lines), always=True)

    def describe(self, report: Report) -> None:
        self.say("  " + "; ".join(f"{what}: {value}" for what, value in report.decided.items()))
        roles = [
            f"{role}: {listing(names, 4)}"
            for role in ("id", "candidates", "annotator", "truth", "group", "feature")
            if (names := report.named(role))
        ]
        self.say("  " + "; ".join(roles))
        ignored = [column for column in report.columns if column.role == "ignored"]
        left_out = [
            f"{listing([c.name for c in ignored if c.reason == reason], 12)} ({reason})"
            for reason in dict.fromkeys(column.reason for column in ignored)
        ]
        if left_out:
            self.say("  left out: " + "; ".join(left_out))
        self.say(*(f"  {note}" for note in report.notes))
        self.warn(*report.warnings)


def suggest(data: Dataset, console: Console) -> None:
    """What may give better labels, but is for the user to decide."""
    if (column := likely_group(data)) is not None:
        console.say(
            f"Rows with the same {quote(column)} have the same candidates. If they come from one "
            "picture or recording, name that column with --group."
        )


def _warn_of_idle_flags(data: Dataset, settings: Settings, console: Console) -> None:
    changed, problem = settings.changes(), Problem.of(data)
    used = settings_used(problem, settings)
    flags = [own.flag for own in SETTINGS if own.name in changed.keys() - used]
    if "--group-rule" in flags:
        flags.remove("--group-rule")
        console.warn("--group-rule does nothing without groups. Name their column with --group.")
    if flags:
        remedy = "add --evidence fixed" if problem.has_features else "add features"
        console.warn(f"A fit from votes has no use for {', '.join(flags)}. To use that, {remedy}.")


def summarise(project: Project, result: Result, console: Console) -> None:
    data, settings = project.data, result.settings
    chosen = f"Preset {settings.preset} (k {settings.k}, lam {settings.lam:g}, mu {settings.mu:g})"
    method = f"{chosen}, {result.how}" if data.X.shape[1] else result.how.capitalize()
    steps = count(len(result.trace.steps), "iteration")
    console.say(f"{method}: {steps} in {result.seconds:.1f} s.", *result.findings())
    _warn_of_idle_flags(data, settings, console)
    is_plain = data.votes is None and not data.ordered
    if settings.distractor_penalty and is_plain and (found := result.distractors()).size:
        console.say(f"Distractors, often listed wrongly: {listing(result.classes[found])}.")
    if result.may_leave:
        console.say(f"Labels outside their candidates: {result.outside(data.candidates).sum():,}.")
        if data.candidates.sum() == len(data) and len(suspects := project.open_rows()):
            console.say(
                f"{count(len(suspects), 'label')} may be wrong, first "
                f"{listing(data.ids[suspects])}. --queue lists them all."
            )
    elif result.truth_often_outside:
        console.warn(
            f"The truth seems to lie outside the candidates in {result.outside_share:.0%} of "
            "the rows or more. To let labels leave them, add --allow-outside."
        )
    elif flagged := int((result.preferred >= 0).sum()):
        console.say(
            f"In {count(flagged, 'row')} the model strongly prefers a class that is not a "
            "candidate (see --details, --allow-outside)."
        )
    if data.schema.taxonomy is not None:
        totals = totals_table(project).to_numpy()
        console.say("Expected totals:", *(f"  {name}: {total:,.1f}" for name, _, total in totals))
    if tied := int(result.tied.sum()):
        console.say(f"Ties, which go to the first class: {count(tied, 'row')}.")
    if settings.left_out:
        console.say(f"Annotators left out: {listing(settings.left_out)}.")
    if has_annotators(data) and not console.quiet:
        lowest = project.annotators().dropna(subset="agreement").nsmallest(3, "agreement")
        if shown := [f"{quote(own.annotator)} {own.agreement:.0%}" for own in lowest.itertuples()]:
            console.say(f"Lowest agreement with the others: {', '.join(shown)}.")
    if result.is_calibrated and len(project.checked.labels) < len(data):
        expected = min(project.expected_accuracy(), 0.999)  # an estimate never rounds to certainty
        console.say(f"Expected accuracy {expected:.3f}. {BLIND_SPOT}")
    if (accuracy := data.accuracy(result.labels)) is not None:
        vote = majority_accuracy(data)
        console.say(
            f"Accuracy {accuracy:.3f}; a random candidate gives {data.random_pick_accuracy():.3f}"
            + ("." if vote is None else f", majority vote {vote:.3f}.")
        )
    if (error := data.mean_error(result.labels)) is not None:
        console.say(f"Mean error {error:.2f}.")
    if disputes := project.decisions.disputes:
        console.warn(
            f"Reviewers disagree on {count(len(disputes), 'row')}. Until that is settled in the "
            "queue, the label there is the model's."
        )
    if project.audit_is_stale:
        console.warn("The project's audit is stale: the model has changed since it began.")
    console.warn(*result.remarks(data))
