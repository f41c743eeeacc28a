"""The model for new rows, and the plain form in which it is stored."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from lalo.methods.geometry import Axes
from lalo.methods.kernel import Predictor
from lalo.methods.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Scorer:
    scaling: Scaling
    predictor: Predictor

    def scores(self, X: NDArray) -> NDArray:
        return self.predictor.scores(self.scaling.apply(X))

    def state(self) -> dict[str, Any]:
        """These keys are part of the stored format."""
        scaling, predictor = self.scaling, self.predictor
        return {
            "scaling": scaling.kind,
            "centre": scaling.centre,
            "spread": scaling.spread,
            "origin": predictor.axes.origin,
            "unit": predictor.axes.unit,
            "points": predictor.centres,
            "width": predictor.width,
            "weights": predictor.coef,
            "intercept": predictor.intercept,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Scorer":
        axes = Axes(state["origin"], state["unit"])
        return cls(
            Scaling(state["scaling"], state["centre"], state["spread"]),
            Predictor(axes, state["points"], state["width"], state["weights"], state["intercept"]),
        )
