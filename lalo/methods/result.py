"""A finished fit: all that the rest of the program knows of the solver's work."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.messages import count, listing
from lalo.methods.groups import Rules, posterior_on, projection
from lalo.methods.learners import Predictor
from lalo.methods.learners.blend import Blend
from lalo.methods.problem import CROWD, Method, outside_pull
from lalo.methods.scaling import Scaling
from lalo.methods.support import Support
from lalo.methods.trace import Frame, Trace
from lalo.schema.ids import group_names
from lalo.settings import Settings

if TYPE_CHECKING:
    from lalo.dataset import Dataset

TIE = 1e-4  # a smaller lead is below what the export shows of a confidence
NO_SHARE = 1e-6  # what is left of a share of 0 after the solver's rounding
TIE_BREAK = 0.01  # so little of a target that it only orders classes whose shares are equal
ROUNDING = 1e-9
# Scores are on the scale of shares. Smaller leads of a class outside the set arise by noise.
STRONG_RIVAL = 0.4
# A distractor is listed wrongly this many times as often as the median class. It must also be
# this far above it, since rates near 0 double by chance.
DISTRACTOR_FACTOR, DISTRACTOR_MARGIN = 2, 0.03
MIN_PULL = 0.2  # however small η is, a new row's candidates count this much against other classes
OFTEN_OUTSIDE = 0.1  # below this, leaving the candidates loses more rows than it gains
OFTEN_OUTVOTED = 0.04  # with votes, the share counts just the labels that would leave
NAMED_GROUPS = 5
BLIND_SPOT = "It cannot see a mistake that everybody shares. An audit can."
# A test that finds no gain does not show that there is none, least of all on few rows.
VOTES_ALONE = (
    "The features could not be shown to help, so the labels come from the votes alone. The "
    "features may say little, or the rows may be too few to tell."
)
FEATURES_UNPROVEN = (
    "The features could not be shown to help, so the confidence hardly relies on them. They may "
    "say little, or the rows may be too few or their sets too wide to tell. Check some labels, or "
    "add rows or columns that describe them."
)


@dataclass(frozen=True, eq=False)
class Labelling:
    """``P`` stores an entry, perhaps 0, for each class that a row may have.

    ``targets`` holds the score that each entry was projected from. It ranks those that are 0.
    ``assigned`` names each row's entry, where that need not be its largest.
    """

    P: sparse.csr_array
    targets: NDArray
    assigned: NDArray | None = field(default=None, kw_only=True)

    @staticmethod
    def of(support: Support, rules: Rules | None, values: NDArray, targets: NDArray) -> "Labelling":
        """The rows' own largest shares can break a group's rule, so such labels are assigned."""
        assigned = rules.assign(values, values + TIE_BREAK * targets) if rules else None
        return Labelling(support.sparse(values), targets, assigned=assigned)

    @cached_property
    def entries(self) -> tuple[NDArray, NDArray]:
        """Each row's best entry and its second best."""
        support = Support.of(self.P)
        best = support.best(self.P.data) if self.assigned is None else self.assigned
        rest = self.P.data + TIE_BREAK * self.targets
        rest[best] = -np.inf
        return best, support.best(rest, ROUNDING)

    @cached_property
    def labels(self) -> NDArray:
        return self.P.indices[self.entries[0]]

    @cached_property
    def confidence(self) -> NDArray:
        """The label's share of its row of P. If calibrated, that is its chance to be right."""
        return self.P.data[self.entries[0]]

    @cached_property
    def runner_up(self) -> NDArray:
        """−1 where a row has only one possible class."""
        return np.where(np.diff(self.P.indptr) > 1, self.P.indices[self.entries[1]], -1)

    @cached_property
    def lead(self) -> NDArray:
        """How far the label is ahead of the runner-up. Unlike confidence, it does not stop at 1."""
        (best, second), shares = self.entries, self.P.data
        margin = shares[best] - shares[second]
        beyond = np.maximum(margin, self.targets[best] - self.targets[second])
        lead = np.where(shares[second] > NO_SHARE, margin, beyond)
        return np.where(self.runner_up >= 0, lead, np.inf)

    @cached_property
    def tied(self) -> NDArray:
        return np.abs(self.lead) < TIE

    @cached_property
    def overruled(self) -> NDArray:
        """The rows whose label, by their group's rule or the order, is not their largest share."""
        best, second = self.entries
        return self.P.data[best] < self.P.data[second] - TIE

    def outside(self, listed: NDArray, rows: NDArray | slice = slice(None)) -> NDArray:
        """Which of the rows have a label that is not among their ``listed`` candidates."""
        labels = self.labels[rows]
        known = labels < listed.shape[1]  # a decision can add a class
        return ~(known & listed[np.arange(len(labels)), np.where(known, labels, 0)])

    def shares(self, row: int) -> dict[int, float]:
        """One row's distribution, by class."""
        own = self.P[[row]]
        return dict(zip(own.indices.tolist(), own.data.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Result(Labelling):
    """P and its labels, how they came about, and the model for new rows.

    Attributes
    ----------
    unpinned
        The first stage's P before any decision, from which refits start.
    rival, rival_lead
        Each row's best class outside its candidates according to the other rows, and how far its
        score lies above the best candidate's.
    may_leave
        Whether labels could leave their candidates.
    gap
        How far the two solvers differ on the last step, if that was asked for.
    outside_share
        An estimate of how often the truth is not among the candidates.
    feature_weight
        0 where the features could not be shown to help. None where that is open, or not measured.
    relaxed
        The groups that could not obey their rule.
    """

    method: Method
    settings: Settings
    classes: NDArray
    scaling: Scaling
    predictor: Predictor
    unpinned: sparse.csr_array
    rival: NDArray
    rival_lead: NDArray
    false_listing_rates: NDArray
    solver: str
    converged: bool
    may_leave: bool = False
    pins_key: str = ""
    trace: Trace = Trace()
    neighbours: NDArray | None = None
    rank: int | None = None
    gap: float | None = None
    seconds: float = 0.0
    outside_share: float = 0.0
    feature_weight: float | None = None
    relaxed: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def how(self) -> str:
        """What did the work, in a few words."""
        return "annotators weighed" if self.method is CROWD else f"solver {self.solver}"

    @property
    def is_calibrated(self) -> bool:
        """Whether P and the scores are probabilities."""
        return isinstance(self.predictor, Blend)

    @property
    def on_confidence(self) -> str:
        if self.is_calibrated:
            return "Confidence is the estimated chance that the label is right."
        return "Confidence is the label's share of its row here, not a chance of being right."

    @cached_property
    def preferred(self) -> NDArray:
        """The class outside a row's candidates that the model strongly prefers, else −1."""
        strong = (self.rival_lead > STRONG_RIVAL) & (self.rival != self.labels)
        return np.where(strong, self.rival, -1)

    def scores(self, X: NDArray) -> NDArray:
        return self.predictor.predict(self.scaling.apply(X))

    def label_new(
        self,
        X: NDArray,
        listed: NDArray,
        classes: NDArray,
        groups: NDArray | None = None,
        n_fitted: int = 1,
    ) -> "Result":
        """With new rows in place of the fitted ones. A row of ``listed`` may be empty.

        ``classes`` begins with the model's own, and further ones score 0.
        """
        trained = np.isin(np.arange(len(classes)), self.P.indices)
        is_open = ~listed.any(axis=1, keepdims=True)
        support = Support.from_mask(listed | ((is_open | self.may_leave) & trained))
        rules = Rules.of(support, groups, listed, self.settings.group_rule)
        padding = (0, 0), (0, len(classes) - len(self.classes))
        if isinstance(blend := self.predictor, Blend):
            logits = blend.logits(self.scaling.apply(X))
            scores = np.pad(np.exp(blend.log_prior(logits)), padding)
            logs = blend.log_joint(logits, listed[:, : len(self.classes)])
            # Nothing is known of a class that the fit never saw, so it is as likely as a rare one.
            logs = np.where(~trained & listed, -np.log(n_fitted), np.pad(logs, padding))
            values = targets = posterior_on(support, rules, logs)
        else:
            scores = np.pad(self.scores(X), padding)
            pull = max(outside_pull(self.settings), MIN_PULL) if self.may_leave else 0
            sizes = np.maximum(listed.sum(axis=1), 1)[support.rows]
            targets = support.gather(scores) + pull * support.gather(listed) / sizes
            values = projection(support, rules)(targets, support.uniform())
        outside = np.where(trained & ~listed, scores, -np.inf)
        lead = outside.max(axis=1) - scores.max(axis=1, where=listed | is_open, initial=-np.inf)
        new = vars(Labelling.of(support, rules, values, targets))
        return replace(self, **new, classes=classes, rival=outside.argmax(axis=1), rival_lead=lead)

    def distractors(self) -> NDArray:
        """Classes listed wrongly far more often than the others, worst first."""
        rates = self.false_listing_rates
        usual = np.median(rates[np.unique(self.P.indices)])
        order = np.argsort(-rates, kind="stable")
        return order[rates[order] >= max(DISTRACTOR_FACTOR * usual, usual + DISTRACTOR_MARGIN)]

    @property
    def stopped_early(self) -> bool:
        return not self.converged and self.settings.tol != 0

    @property
    def truth_often_outside(self) -> bool:
        least = OFTEN_OUTVOTED if self.method is CROWD else OFTEN_OUTSIDE
        return not self.may_leave and self.outside_share >= least

    def findings(self) -> list[str]:
        """In words, what the fit found out. What needs a look is in ``remarks``."""
        found = list(self.notes)
        if self.feature_weight and self.method is CROWD:
            changed = int((Frame(1, 0, self.unpinned).labels() != self.labels).sum())
            cause = "With your decisions, they" if self.pins_key else "They"
            effect = f"{cause} changed {count(changed, 'label')} from what the votes alone give."
            found.append(f"The features help here. {effect}")
        elif self.feature_weight:
            found.append("The features help here: they predict which classes a row lists.")
        if (gap := self.gap) is not None:
            found.append(f"The two solvers' answers to the last step differ by at most {gap:.1e}.")
        return found

    def on_relaxed(self, data: "Dataset | None" = None) -> list[str]:
        """A warning, if some groups could not obey their rule. ``data`` gives their names."""
        if not (relaxed := self.relaxed):
            return []
        named = ""
        if data is not None and data.groups is not None:
            firsts = (data.groups[:, None] == relaxed[:NAMED_GROUPS]).argmax(axis=0)
            names = listing(group_names(data.table, data.schema, firsts))
            named = f" ({names}{' and others' if len(relaxed) > NAMED_GROUPS else ''})"
        return [
            f"The rule “{self.settings.group_rule}” cannot hold in {count(len(relaxed), 'group')}"
            f"{named}, so it was relaxed there. Check their candidates and decisions, and whether "
            "this is the right rule."
        ]

    def remarks(self, data: "Dataset | None" = None) -> list[str]:
        """The warnings that a person should see."""
        remarks = [*self.warnings, *self.on_relaxed(data)]
        if self.feature_weight == 0:
            remarks.append(VOTES_ALONE if self.method is CROWD else FEATURES_UNPROVEN)
        if self.stopped_early:
            remarks.append(
                f"P was still moving after {self.settings.max_iter} iterations. Allow more "
                "iterations."
            )
        return remarks
