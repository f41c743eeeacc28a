"""A fit's settings as one value, and the two presets."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from sklearn.pipeline import Pipeline

from lalo.errors import LaloError
from lalo.methods.params import Params
from lalo.methods.scaling import SCALINGS, FeatureScaler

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
    },
    "paper": {},
}
# What "recommended" meant in release 0.1.0. Its projects and comparisons go on with it.
FIRST_RECIPE: dict[str, Any] = {
    "lam": 0.15,
    "mu": 0.05,
    "bandwidth": 0.7,
    "sharpness": 0.35,
    "contrast": 0.0,
    "distractor_penalty": 0.055,
    "balance": 0.0,
    "evidence": "fixed",
}


@dataclass(frozen=True)
class Settings(Params):
    """``LALO``'s parameters, the scaling, and the preset that they started from.

    Make one with ``Settings.of("recommended", k=15)`` or ``Settings.of("paper")``.
    ``left_out`` names annotators whose votes the fit ignores. Their candidates stay.
    """

    scaling: str = "none"
    preset: str = "paper"
    left_out: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [self.left_out] if isinstance(self.left_out, str) else self.left_out
        # In one order, so that the same annotators make equal settings.
        object.__setattr__(self, "left_out", tuple(sorted(set(map(str, names)))))
        if self.scaling not in SCALINGS or self.preset not in PRESETS:
            raise LaloError(
                f"scaling must be one of {SCALINGS}, and preset one of {tuple(PRESETS)}."
            )

    @classmethod
    def of(cls, preset: str = "recommended", **changes: Any) -> "Settings":
        return cls(**{**PRESETS.get(preset, {}), **changes, "preset": preset})

    @property
    def is_first_recipe(self) -> bool:
        """Whether these began as the recipe of release 0.1.0, however they were tuned since."""
        return self.preset == "recommended" and not (
            self.contrast or self.balance or self.evidence == "weighed"
        )

    def as_preset(self, preset: str) -> "Settings":
        """A preset's values, with what the user has said about the data."""
        return Settings.of(preset, left_out=self.left_out, group_rule=self.group_rule)

    def changes(self) -> dict[str, Any]:
        """The values that differ from the preset's."""
        usual = asdict(Settings.of(self.preset))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

    def pipeline(self) -> Pipeline:
        """An unfitted scikit-learn pipeline with these settings."""
        from lalo.estimator import LALO  # which fits through these settings

        if self.left_out:
            raise LaloError(
                "A pipeline cannot leave annotators out. Clear left_out, and fit it with "
                "lalo__votes=data.votes.without(names)."
            )
        model = LALO(**{field.name: getattr(self, field.name) for field in fields(Params)})
        return Pipeline([("scaler", FeatureScaler(self.scaling)), ("lalo", model)])


def recommended() -> Pipeline:
    """The recommended recipe as an unfitted pipeline: scaling, then a ``LALO``.

    After ``fit``, the labels are in ``pipeline[-1].transduction_``. Crowd answers go in as
    ``fit(X, y, lalo__votes=data.votes)``.
    """
    return Settings.of("recommended").pipeline()
