"""A fit's settings, each declared once with its range and its help, and the two presets.

The command line's flags, the Fit page's widgets and the estimator's help follow from ``SETTINGS``.
Nothing heavy is imported here, so ``--help`` is quick.
"""

import math
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, get_args

from lalo.messages import LaloError

EXACT = "exact"  # how people write the rank None
TOL_PER_ROW = 1e-3  # the default tolerance, as each row's movement in root mean square
MAX_LAM = 1e12
SCALINGS = ("recommended", "standard", "none")
PRESETS: dict[str, dict[str, Any]] = {
    "recommended": {
        "scaling": "recommended",
        "lam": 0.1,
        "mu": 0.05,
        "bandwidth": 0.7,
        "contrast": 3.0,
        "distractor_penalty": 0.03,
        "balance": 0.07,
        "vote_weight": 0.05,
        "max_iter": 150,
        "evidence": "weighed",
        "allow_outside": None,
    },
    "paper": {},
}


@dataclass(frozen=True)
class Setting:
    """A value is one of ``words``, or of type ``kind`` within ``span``. Widgets offer ``stops``."""

    name: str
    kind: Any
    label: str
    about: str
    span: tuple[float, float] = (0, 100)
    stops: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    advanced: bool = True

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def allowed(self) -> str:
        low, high = self.span
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        kinds = {bool: ["bool"], int: [f"a whole number {span}"], float: [f"a number {span}"]}
        return " or ".join(kinds.get(self.kind, []) + [repr(as_value(w)) for w in self.words])

    def check(self, value: Any) -> None:
        words = map(as_value, self.words)
        if self.kind is bool or (isinstance(value, str | None) and value in words):
            return
        is_number = isinstance(value, {int: Integral, float: Real}.get(self.kind, ()))
        if not is_number or isinstance(value, bool) or not self.span[0] <= value <= self.span[1]:
            raise LaloError(f"{self.name} must be {self.allowed}, not {value!r}.")


def as_value(shown: object) -> object:
    return None if shown == EXACT else shown


def as_shown(value: object) -> object:
    return EXACT if value is None else value


def _setting(default: object, label: str, about: str, **details: Any) -> Any:
    return field(default=default, metadata={"label": label, "about": about, **details})


def _decades(low: int, high: int) -> tuple[float, ...]:
    stops = (f"{step}e{power}" for power in range(low, high) for step in (1, 1.5, 2, 3, 5, 7))
    return (*map(float, stops), 10.0**high)


def _fractions(parts: int, last: int) -> tuple[float, ...]:
    return tuple(n / parts for n in range(last + 1))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """``LALO``'s parameters, the scaling, and the preset that they started from.

    Make one with ``Settings.of("recommended", k=15)`` or ``Settings.of("paper")``.
    ``left_out`` names annotators whose votes the fit ignores. Their candidates stay.
    """

    k: int = _setting(
        10,
        "Neighbours (k)",
        "How many similar rows each row listens to.",
        span=(1, math.inf),
        stops=tuple(range(1, 51)),
        advanced=False,
    )
    lam: float = _setting(
        0.05,
        "Smoothness (λ)",
        "Higher is simpler; lower follows each row.",
        span=(1 / MAX_LAM, MAX_LAM),
        stops=_decades(-4, 2),
        advanced=False,
    )
    mu: float = _setting(
        0.005,
        "Neighbour pull (μ)",
        "How much neighbours must agree. 0 ignores them.",
        span=(0, 1e6),
        stops=(0.0, *_decades(-4, 1)),
        advanced=False,
    )
    allow_outside: bool | None = _setting(
        False,
        "Allow labels outside the candidates",
        "For data where the right label is sometimes not listed. The recommended mode allows it "
        "with votes, or with a single label a row.",
        advanced=False,
    )
    group_rule: str = _setting(
        "cover",
        "Rule within a group",
        "Cover: each listed class is the label of some row in the group. Distinct: no two of its "
        "rows have the same label.",
        words=("cover", "distinct", "both"),
        advanced=False,
    )
    scaling: str = _setting(
        "none",
        "Scaling",
        "How the features are scaled before distances are measured.",
        words=SCALINGS,
    )
    evidence: str = _setting(
        "fixed",
        "Weight of the features",
        "Weighed lets the data decide how much they count, and makes confidence a probability. "
        "With fixed, they always count the same.",
        words=("weighed", "fixed"),
    )
    solver: str = _setting(
        "auto",
        "Solver",
        "Both give the same answer. Auto uses cvxpy where the fit then takes about a second.",
        words=("auto", "cvxpy", "projection"),
    )
    verify: bool = _setting(
        False,
        "Check the last step with both solvers",
        "Solves the last step again with the other solver, and reports the difference.",
    )
    max_iter: int = _setting(
        50,
        "Most iterations in a stage",
        "A stage stops after this many iterations.",
        span=(1, 100_000),
    )
    tol: float | str = _setting(
        "auto",
        "Stop below (tol)",
        "Stop when P moves less than this. Auto is 0.001 × √rows, and 0 runs every iteration.",
        span=(0, math.inf),
        stops=(0.0, 1e-4, 1e-3, 0.01, 0.1),
        words=("auto",),
    )
    rank: int | str | None = _setting(
        "auto",
        "Kernel rank",
        "Auto is exact up to 4,000 rows, and approximate above.",
        span=(1, math.inf),
        stops=(250, 500, 1000, 2000, 4000),
        words=("auto", EXACT),
    )
    bandwidth: float = _setting(
        1.0,
        "Kernel width",
        "A factor on the mean distance between rows.",
        span=(1e-3, 1e3),
        stops=(0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0),
    )
    contrast: float = _setting(
        0.0,
        "Contrast (g)",
        "Judges each row by the other rows alone, and multiplies their scores. 0 turns that off.",
        stops=(0.0, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0),
    )
    balance: float = _setting(
        0.0,
        "Balance (t)",
        "Favours small classes, as far as large ones are listed wrongly more often.",
        stops=_fractions(100, 15),
    )
    sharpness: float = _setting(
        0.0, "Sharpness (s)", "Pushes each row toward one class.", stops=_fractions(20, 20)
    )
    distractor_penalty: float = _setting(
        0.0,
        "Distractor penalty (κ)",
        "Adds a second stage that discounts classes, or annotators, that are often wrong.",
        stops=_fractions(200, 30),
    )
    vote_weight: float = _setting(
        0.0, "Vote weight (η)", "The pull toward each row's votes.", stops=_fractions(20, 20)
    )
    preset: str = "paper"
    left_out: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for setting in SETTINGS:
            setting.check(getattr(self, setting.name))
        if self.preset not in PRESETS:
            raise LaloError(f"preset must be one of {tuple(PRESETS)}, not {self.preset!r}.")
        names = [self.left_out] if isinstance(self.left_out, str) else self.left_out
        # In one order, so that the same annotators make equal settings.
        object.__setattr__(self, "left_out", tuple(sorted(set(map(str, names)))))

    @classmethod
    def of(cls, preset: str = "recommended", **changes: Any) -> "Settings":
        return cls(**{**PRESETS.get(preset, {}), **changes, "preset": preset})

    def as_preset(self, preset: str) -> "Settings":
        """A preset's values, with what the user has said about the data."""
        return Settings.of(preset, left_out=self.left_out, group_rule=self.group_rule)

    def changes(self) -> dict[str, Any]:
        """The values that differ from the preset's."""
        usual = asdict(Settings.of(self.preset))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

    def tolerance(self, n_rows: int) -> float:
        return TOL_PER_ROW * math.sqrt(n_rows) if isinstance(self.tol, str) else self.tol


# A setting's kind is the first type of its annotation.
SETTINGS = tuple(
    Setting(own.name, (*get_args(own.type), own.type)[0], **own.metadata)
    for own in fields(Settings)
    if own.metadata
)
