"""What a random sample of checked rows says about the rest, whenever the checking stops.

Everything rests on one bet. To test that a set holds some number of wrong labels, ``evidence``
sets the chance of the answers so far, drawn without replacement, against their chance if it held
fewer. At the true number that ratio is a supermartingale, so by Ville's inequality it *ever*
reaches 1/α with a probability of at most α. It also grows with the number tested, so ruling out
one number rules out all larger ones.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, gammaln
from sklearn.linear_model import LogisticRegression

# A bet maps alternatives, as factors on the odds of a wrong label, to the stakes put on them.
# A promise is within reach of a few hundred checks only where mistakes are far below the target.
PROMISE_BET = {0.0: 0.45, 0.2: 0.3, 0.4: 0.17, 0.7: 0.08}
# These suit the width of an interval from about twenty checks to a few thousand.
INTERVAL_BET = {0.1: 0.25, 0.3: 0.25, 0.5: 0.25, 0.7: 0.17, 0.87: 0.08}
# The sets that can be promised: the surest tenth of the rows, the surest two tenths, and so on.
SHARES = np.arange(1, 11) / 10
# Large sets get more of the risk, since they are worth more and gather checks sooner.
SET_WEIGHTS = np.sqrt(SHARES) / np.sqrt(SHARES).sum()
LARGEST_LOG = 50.0  # far beyond any level of confidence, and short of an overflow
ROUNDING = 1e-9


def _log_orders(total: NDArray, drawn: NDArray) -> NDArray:
    """log of total · (total − 1) · … over ``drawn`` factors, or −∞ if too many are drawn."""
    left = total - drawn + ROUNDING
    return np.where(left >= 0, gammaln(total + 1) - gammaln(np.maximum(left, 0) + 1), -np.inf)


def evidence(
    size: ArrayLike, checked: ArrayLike, wrong: ArrayLike, hidden: ArrayLike, bet: dict
) -> NDArray:
    """The evidence against ``hidden`` or more wrong labels among a set's unchecked rows.

    ``hidden`` must not exceed the number of those rows. The arguments broadcast.
    """
    size, checked, wrong = np.asarray(size), np.asarray(checked), np.asarray(wrong)
    total = wrong + np.asarray(hidden)

    def log_chance(mistakes: NDArray) -> NDArray:
        return _log_orders(mistakes, wrong) + _log_orders(size - mistakes, checked - wrong)

    tested, result = log_chance(total), np.zeros(())
    for factor, stake in bet.items():
        fewer = size * factor * total / np.maximum(size - total + factor * total, ROUNDING)
        result = result + stake * np.exp(np.minimum(log_chance(fewer) - tested, LARGEST_LOG))
    return result


def accuracy_interval(
    population: int, checked: int, wrong: int, confidence: float = 0.95, unclear: int = 0
) -> tuple[float, float]:
    """Bounds on the share of right labels among the unchecked rows, valid at all times at once.

    ``unclear`` further checks could go either way, and count against each bound in turn.
    """
    unchecked, needed = population - checked, 2 / (1 - confidence)
    if not unchecked:
        return 1.0, 1.0

    def largest_share(seen: int) -> float:
        def ruled_out(hidden: int) -> bool:
            return bool(evidence(population, checked, seen, hidden, INTERVAL_BET) >= needed)

        return bisect_left(range(1, unchecked + 1), True, key=ruled_out) / unchecked

    return 1 - largest_share(wrong + unclear), largest_share(checked - wrong)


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


def thresholds(scores: NDArray) -> NDArray:
    """The lowest score in each set, from the smallest set to all rows."""
    return np.quantile(scores, 1 - SHARES, method="lower")


def promised(
    sizes: NDArray, checked: NDArray, wrong: NDArray, target: float, confidence: float
) -> NDArray:
    """Which sets' unchecked rows are shown to meet the target. The last axis runs over the sets.

    Which sets fall short changes as rows leave them, so testing them in a fixed order would not
    be valid. Instead the weighted mean of all sets' evidence is one supermartingale. If a set hid
    too many mistakes, each larger set would hide as many, so their evidence counts for it too.
    The bets do not depend on the target, so the one risk covers every set, time and target.
    """
    unchecked = sizes - checked
    too_many = np.floor((1 - target) * unchecked + ROUNDING) + 1
    pooled = np.zeros(unchecked.shape)
    for at, weight in enumerate(SET_WEIGHTS):
        own, within = np.s_[..., at : at + 1], np.s_[..., : at + 1]
        hidden = np.minimum(too_many[within], unchecked[own])
        against = evidence(sizes[own], checked[own], wrong[own], hidden, PROMISE_BET)
        pooled[within] += weight * against
    return (pooled >= 1 / (1 - confidence)) & (unchecked > 0)


def accept_threshold(
    scores: NDArray, sample: NDArray, right: NDArray, target: float, confidence: float
) -> Guarantee:
    """The largest set of the surest rows for which the sample supports the promise."""
    if not len(scores):
        return Guarantee(None)
    levels = thresholds(scores)
    sizes, inside = (scores[:, None] >= levels).sum(axis=0), scores[sample, None] >= levels
    checked, wrong = inside.sum(axis=0), inside[~right].sum(axis=0)
    if (passed := promised(sizes, checked, wrong, target, confidence)).any():
        return Guarantee(float(levels[passed].min()))
    return Guarantee(None, _more_checks(sizes, checked, wrong, target, confidence))


def _more_checks(
    sizes: NDArray, checked: NDArray, wrong: NDArray, target: float, confidence: float
) -> int | None:
    """The further checks that would do if the error rates stayed what they are."""
    left = sizes[-1] - checked[-1]
    if left < 2:
        return None
    # A set with no checks yet is expected to be like the smallest set that has some.
    like = np.maximum(np.arange(len(sizes)), np.argmax(checked > 0))
    rates = (wrong / np.maximum(checked, 1))[like]
    more = np.unique(np.geomspace(1, left - 1, 150).astype(int))
    added = np.floor(more[:, None] * (sizes - checked) / left)
    passed = promised(sizes, checked + added, wrong + np.round(added * rates), target, confidence)
    enough = more[passed.any(axis=1)]
    return int(enough[0]) if len(enough) else None
