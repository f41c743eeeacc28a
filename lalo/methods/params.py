"""The solver's settings, and their one validator."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real

from lalo.errors import LaloError
from lalo.methods.groups import RULES

# The default tolerance is this much movement per row, in root mean square.
TOL_PER_ROW = 1e-3
# Where labels may leave their sets, this much of η holds rows near their candidates.
OUTSIDE_PULL = 0.15
OUTSIDE_PULL_WITH_CONTRAST = 0.3  # a row then no longer holds itself in place
MAX_LAM = 1e12


@dataclass(frozen=True)
class Params:
    """``LALO`` documents the fields."""

    k: int = 10
    lam: float = 0.05
    mu: float = 0.005
    max_iter: int = 50
    tol: float | str = "auto"
    solver: str = "auto"
    rank: int | str | None = "auto"
    bandwidth: float = 1.0
    sharpness: float = 0.0
    distractor_penalty: float = 0.0
    vote_weight: float = 0.0
    allow_outside: bool = False
    verify: bool = False
    _: KW_ONLY  # Settings has positional fields after these
    evidence: str = "fixed"
    contrast: float = 0.0
    balance: float = 0.0
    group_rule: str = "cover"

    def __post_init__(self) -> None:
        self._check("k", Integral, 1, math.inf)
        self._check("lam", Real, 1e-12, MAX_LAM)
        self._check("mu", Real, 0, 1e6)
        self._check("max_iter", Integral, 1, 100_000)
        self._check("tol", Real, 0, math.inf, "auto")
        self._check("rank", Integral, 1, math.inf, "auto", None)
        self._check("bandwidth", Real, 1e-3, 1e3)
        for name in ("sharpness", "distractor_penalty", "vote_weight", "contrast", "balance"):
            self._check(name, Real, 0, 100)
        if self.solver not in ("auto", "cvxpy", "projection"):
            raise LaloError(f"solver must be 'auto', 'cvxpy' or 'projection', not {self.solver!r}.")
        if self.evidence not in ("fixed", "weighed"):
            raise LaloError(f"evidence must be 'fixed' or 'weighed', not {self.evidence!r}.")
        if self.group_rule not in RULES:
            raise LaloError(f"group_rule must be one of {RULES}, not {self.group_rule!r}.")

    def _check(self, name: str, kind: type, low: float, high: float, *special: str | None) -> None:
        value = getattr(self, name)
        if isinstance(value, str | None) and value in special:
            return
        if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
            number = "a whole number" if kind is Integral else "a number"
            span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            others = "".join(f" or {option!r}" for option in special)
            raise LaloError(f"{name} must be {number} {span}{others}, not {value!r}.")

    @property
    def has_second_stage(self) -> bool:
        return bool(self.distractor_penalty or self.balance)

    @property
    def is_plain(self) -> bool:
        """Whether this is the paper's iteration, with none of the recipe's additions."""
        return not (self.has_second_stage or self.sharpness or self.contrast)

    def tolerance(self, n_rows: int) -> float:
        return TOL_PER_ROW * math.sqrt(n_rows) if isinstance(self.tol, str) else self.tol

    def eta(self, has_votes: bool) -> float:
        """η. Inside the sets and without votes there is nothing for it to pull toward."""
        if self.allow_outside:
            return self.vote_weight + (
                OUTSIDE_PULL_WITH_CONTRAST if self.contrast else OUTSIDE_PULL
            )
        return self.vote_weight if has_votes else 0.0
