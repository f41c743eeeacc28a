"""Several learners' scores as one prior over the classes: softmax(b + Σ βᵥ·Sᵥ).

Each learner's scores Sᵥ are a *view*, and ``views`` is views × rows × classes throughout.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from lalo.methods.learners import Predictor
from lalo.methods.learners.forest import ForestPredictor
from lalo.methods.learners.kernel import KernelPredictor
from lalo.methods.listing import Listing

KERNEL_SCALE = 5.0  # brings the kernel's scores near log-odds, so that one prior suits every β
SMOOTHING = 0.02  # no learner rules a class out


def as_views(scores: list[NDArray], shares: NDArray) -> NDArray:
    """The kernel's scores come first, and the others are distributions.

    A view is 0 where its learner predicts just the classes' ``shares``.
    """
    floor = SMOOTHING * (shares + 1 / max(np.count_nonzero(shares > 1e-12), 1))
    logs = [np.log((np.maximum(own, 0) + floor) / (shares + floor)) for own in scores[1:]]
    return np.array([KERNEL_SCALE * (scores[0] - shares), *logs])


def log_prior(views: NDArray, weights: NDArray, intercepts: NDArray) -> NDArray:
    return log_softmax(intercepts + np.tensordot(weights, views, 1), axis=1)


@dataclass(frozen=True, eq=False)
class Blend:
    """A ``Predictor`` of probabilities. ``listing`` says what a new row's candidates add."""

    parts: list[Predictor]
    shares: NDArray
    weights: NDArray
    intercepts: NDArray
    listing: Listing

    @classmethod
    def constant(cls, shares: NDArray) -> "Blend":
        """For rows without features."""
        parts: list[Predictor] = [KernelPredictor.constant(shares)]
        listing = Listing.neutral(shares > 0, 1)
        return cls(parts, shares, np.zeros(1), np.log(shares + 1e-300), listing)

    def views(self, X: NDArray) -> NDArray:
        return as_views([part.predict(X) for part in self.parts], self.shares)

    def predict(self, X: NDArray) -> NDArray:
        return np.exp(log_prior(self.views(X), self.weights, self.intercepts))

    def log_joint(self, X: NDArray, listed: NDArray) -> NDArray:
        """The prior of each class times the likelihood of the row's candidates."""
        views = self.views(X)
        likelihood = self.listing.likelihood(listed, views)
        return log_prior(views, self.weights, self.intercepts) + self.listing.log(likelihood)

    def state(self) -> dict[str, Any]:
        """These keys are part of the stored format."""
        own = {key: getattr(self, key) for key in ("shares", "weights", "intercepts")}
        return own | {"parts": [part.state() for part in self.parts], "listing": vars(self.listing)}


def from_state(state: dict[str, Any]) -> Predictor:
    if "parts" not in state:
        return (ForestPredictor if "roots" in state else KernelPredictor).from_state(state)
    parts, listing = list(map(from_state, state["parts"])), Listing(**state["listing"])
    return Blend(parts, state["shares"], state["weights"], state["intercepts"], listing)
