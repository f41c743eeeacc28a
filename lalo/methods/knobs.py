"""Each setting as people meet it. The command line's flags and the Fit page's widgets follow.

``Settings`` holds and checks the values. Nothing heavy is imported here, so ``--help`` is quick.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lalo.methods.problem import Problem
    from lalo.settings import Settings

# What a knob needs to have any effect: nothing, features, the label step of LALO itself, or groups.
NOTHING, FEATURES, LABEL_STEP, GROUPS = "nothing", "features", "label step", "groups"
EXACT = "exact"  # how people write the rank None


@dataclass(frozen=True)
class Knob:
    """A value is of type ``kind``, or one of ``words``. ``stops`` are the numbers on offer."""

    name: str
    label: str
    about: str
    kind: type = float
    stops: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    advanced: bool = True
    needs: str = FEATURES

    def applies(self, problem: "Problem", settings: "Settings") -> bool:
        return {
            NOTHING: True,
            FEATURES: problem.has_features,
            LABEL_STEP: not problem.goes_by_votes(settings),
            GROUPS: problem.groups is not None,
        }[self.needs]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def as_value(shown: object) -> object:
    return None if shown == EXACT else shown


def as_shown(value: object) -> object:
    return EXACT if value is None else value


def _decades(low: int, high: int) -> tuple[float, ...]:
    stops = (f"{step}e{power}" for power in range(low, high) for step in (1, 1.5, 2, 3, 5, 7))
    return (*map(float, stops), 10.0**high)


def _fractions(parts: int, last: int) -> tuple[float, ...]:
    return tuple(n / parts for n in range(last + 1))


KNOBS = (
    Knob(
        "k",
        "Neighbours (k)",
        "How many similar rows each row listens to.",
        int,
        tuple(range(1, 51)),
        advanced=False,
    ),
    Knob(
        "lam",
        "Smoothness (λ)",
        "Higher is simpler; lower follows each row.",
        stops=_decades(-4, 2),
        advanced=False,
    ),
    Knob(
        "mu",
        "Neighbour pull (μ)",
        "How much neighbours must agree. 0 ignores them.",
        stops=(0.0, *_decades(-4, 1)),
        advanced=False,
    ),
    Knob(
        "allow_outside",
        "Allow labels outside the candidates",
        "For data where the right label is sometimes not listed.",
        bool,
        advanced=False,
        needs=NOTHING,
    ),
    Knob(
        "group_rule",
        "Rule within a group",
        "Cover: each listed class is the label of some row in the group. Distinct: no two of its "
        "rows have the same label.",
        str,
        words=("cover", "distinct", "both"),
        advanced=False,
        needs=GROUPS,
    ),
    Knob(
        "scaling",
        "Scaling",
        "How the features are scaled before distances are measured.",
        str,
        words=("recommended", "standard", "none"),
    ),
    Knob(
        "evidence",
        "Weight of the features",
        "Weighed lets the data decide how much they count. With fixed, they always count the same.",
        str,
        words=("weighed", "fixed"),
    ),
    Knob(
        "solver",
        "Solver",
        "Both give the same answer. Auto uses cvxpy where that is quick: for every step of the "
        "paper's method, and for the last step of any other.",
        str,
        words=("auto", "cvxpy", "projection"),
        needs=LABEL_STEP,
    ),
    Knob(
        "verify",
        "Check the last step with cvxpy",
        "Solves the last step again with cvxpy, and reports the difference.",
        bool,
        needs=LABEL_STEP,
    ),
    Knob(
        "max_iter",
        "Most iterations in a stage",
        "A stage stops after this many iterations.",
        int,
        needs=NOTHING,
    ),
    Knob(
        "tol",
        "Stop below (tol)",
        "Stop when P moves less than this. Auto is 0.001 × √rows, and 0 runs every iteration.",
        stops=(0.0, 1e-4, 1e-3, 0.01, 0.1),
        words=("auto",),
        needs=NOTHING,
    ),
    Knob(
        "rank",
        "Kernel rank",
        "Auto is exact up to 4,000 rows, and approximate above.",
        int,
        (250, 500, 1000, 2000, 4000),
        ("auto", EXACT),
    ),
    Knob(
        "bandwidth",
        "Kernel width",
        "A factor on the mean distance between rows.",
        stops=(0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0),
    ),
    Knob(
        "contrast",
        "Contrast (g)",
        "Judges each row by the other rows alone, and multiplies their scores. 0 turns that off.",
        stops=(0.0, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0),
        needs=LABEL_STEP,
    ),
    Knob(
        "balance",
        "Balance (t)",
        "Favours small classes, as far as large ones are listed wrongly more often.",
        stops=_fractions(100, 15),
        needs=LABEL_STEP,
    ),
    Knob(
        "sharpness",
        "Sharpness (s)",
        "Pushes each row toward one class.",
        stops=_fractions(20, 20),
        needs=LABEL_STEP,
    ),
    Knob(
        "distractor_penalty",
        "Distractor penalty (κ)",
        "Adds a second stage that discounts classes, or annotators, that are often wrong.",
        stops=_fractions(200, 30),
        needs=LABEL_STEP,
    ),
    Knob(
        "vote_weight",
        "Vote weight (η)",
        "The pull toward each row's votes.",
        stops=_fractions(20, 20),
        needs=LABEL_STEP,
    ),
)
