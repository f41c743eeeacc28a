"""What a random sample of checked rows says about the rest. Sampling is without replacement."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import hypergeom
from sklearn.linear_model import LogisticRegression

THRESHOLDS = 20


def accuracy_interval(
    population: int, checked: int, wrong: int, confidence: float = 0.95
) -> tuple[float, float]:
    """An exact two-sided interval for the share of right labels among the unchecked rows."""
    tail, unchecked = (1 - confidence) / 2, population - checked
    possible = range(wrong, wrong + unchecked + 1)  # wrong labels in the whole population
    fewest = bisect_left(
        possible, True, key=lambda n: hypergeom.sf(wrong - 1, population, n, checked) > tail
    )
    most = (
        bisect_left(
            possible, True, key=lambda n: hypergeom.cdf(wrong, population, n, checked) <= tail
        )
        - 1
    )
    return 1 - most / max(unchecked, 1), 1 - fewest / max(unchecked, 1)


def calibrate(scores: NDArray, sample: NDArray, right: NDArray) -> NDArray:
    """Each row's probability of being right, from a logistic fit to the sample's scores."""
    if right.all() or not right.any() or np.ptp(scores[sample]) == 0:
        return np.full(len(scores), (right.sum() + 0.5) / (len(right) + 1))
    standard = (scores - scores.mean()) / scores.std()
    model = LogisticRegression().fit(standard[sample, None], right)
    if model.coef_[0, 0] <= 0:  # the scores tell nothing here
        return np.full(len(scores), right.mean())
    return expit(model.coef_[0, 0] * standard + model.intercept_[0])


@dataclass(frozen=True)
class Guarantee:
    """Accept the rows that score at least ``threshold``, which is None if nothing can be promised.

    Then ``more_checks`` estimates how many further checks would do, and is None if the labels
    look too poor for the target.
    """

    threshold: float | None
    more_checks: int | None = None


def _p_value(size: int, checked: int, wrong: int, error: float, unchecked_share: float) -> float:
    """The chance of so few wrong labels in the sample, if the set held too many."""
    too_many = int(error * size * unchecked_share + 1e-9) + 1
    return float(hypergeom.cdf(wrong, size, min(too_many, size), checked))


def accept_threshold(
    scores: NDArray, sample: NDArray, right: NDArray, target: float, confidence: float
) -> Guarantee:
    """Test ever lower thresholds in a fixed order, and stop at the first that fails.

    A fixed order needs no correction for testing many thresholds. It begins at the highest one
    that has enough checked rows to pass at all, which does not depend on their answers.
    """
    error, risk, unchecked = 1 - target, 1 - confidence, 1 - len(sample) / len(scores)
    levels = np.unique(np.quantile(scores, np.arange(THRESHOLDS) / THRESHOLDS, method="lower"))[
        ::-1
    ]
    sets = [
        (
            float(level),
            int((scores >= level).sum()),
            int((above := scores[sample] >= level).sum()),
            int((above & ~right).sum()),
        )
        for level in levels
    ]
    accepted = None
    for level, size, checked, wrong in sets:
        if accepted is None and (
            not checked or _p_value(size, checked, 0, error, unchecked) > risk
        ):
            continue
        if not checked or _p_value(size, checked, wrong, error, unchecked) > risk:
            break
        accepted = level
    if accepted is not None:
        return Guarantee(accepted)
    return Guarantee(None, _more_checks(sets, len(sample), len(scores), error, risk))


def _more_checks(
    sets: list[tuple[float, int, int, int]], n: int, population: int, error: float, risk: float
) -> int | None:
    """The sample that would pass if its error rates stayed what they are."""
    total = n
    while (total := max(total + 5, int(total * 1.1))) < population:
        growth, unchecked = total / n, 1 - total / population
        for _, size, checked, wrong in sets:
            grown = min(size, int(checked * growth))
            if grown and _p_value(size, grown, 0, error, unchecked) <= risk:
                if _p_value(size, grown, round(wrong * growth), error, unchecked) <= risk:
                    return total - n
                break
    return None
