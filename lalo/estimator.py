"""The scikit-learn face of the solver."""

import inspect
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from lalo.messages import LaloError, LaloWarning
from lalo.methods.base import PartialLabelClassifier, dense_features
from lalo.methods.cache import Cache
from lalo.methods.fitting import fit
from lalo.methods.problem import Problem
from lalo.methods.result import Result
from lalo.methods.scaling import Scaling
from lalo.progress import Callback
from lalo.schema.classes import ranking
from lalo.schema.ids import numbered
from lalo.settings import PRESETS, SETTINGS, Settings
from lalo.votes import Votes


@dataclass(repr=False, eq=False)
class LALO(PartialLabelClassifier):
    """Partial-label learning with latent label distributions (Feng and An, IJCAI 2018).

    The defaults are the paper's method, on unscaled features. ``lalo.recommended()`` is usually
    more accurate. With weighed evidence, ``allow_outside=None`` lets the data decide, and votes go
    to a model of the annotators in which the solver, g, t, s, κ and η play no part.

    Parameters
    ----------
    {settings}
    random_state : int, RandomState or None, default=None
        Seeds the low-rank model's sample and the calibration. None means 0, so fits repeat.

    Attributes
    ----------
    label_distributions_ : ndarray of shape (rows, classes)
        P. With weighed evidence these are probabilities, and otherwise only shares.
    transduction_ : ndarray of shape (rows,)
        Each training row's label. A tie goes to the first class.
    classes_ : ndarray of shape (classes,)
    n_iter_ : int
        Iterations in all stages.
    convergence_, objective_, stages_ : ndarray of shape (n_iter_,)
        Each iteration's ‖P(t) − P(t−1)‖_F, objective, and stage (1 or 2).
    false_listing_rates_ : ndarray of shape (classes,)
        How often each class seems to be listed in rows of other classes.
    solver_ : str
        What solved the label steps.
    rank_ : int or None
    solver_gap_ : float or None
        With ``verify``, how far the two solvers differ.
    feature_weight_ : float or None
        With weighed evidence, how much the features count. 0 if they were not shown to help.
    """

    k: int = 10
    lam: float = 0.05
    mu: float = 0.005
    _: KW_ONLY
    max_iter: int = 50
    tol: float | str = "auto"
    solver: str = "auto"
    rank: int | str | None = "auto"
    bandwidth: float = 1.0
    sharpness: float = 0.0
    distractor_penalty: float = 0.0
    vote_weight: float = 0.0
    allow_outside: bool | None = False
    verify: bool = False
    evidence: str = "fixed"
    contrast: float = 0.0
    balance: float = 0.0
    group_rule: str = "cover"
    random_state: int | np.random.RandomState | None = None

    def fit(
        self,
        X: ArrayLike,
        y: Any,
        *,
        votes: Votes | None = None,
        callback: Callback | None = None,
        cache: Cache | None = None,
        groups: ArrayLike | None = None,
        ordered: bool | Sequence = False,
    ) -> "LALO":
        """Find each row's distribution over its candidates.

        Parameters
        ----------
        X : array-like of shape (rows, features)
        y : array-like
            A 0/1 matrix of shape (rows, classes), a sequence of label collections, or ordinary
            labels. A row that lists nothing may be of any class.
        votes : Votes, optional
            A ``Dataset``'s votes. Their class indices refer to ``classes_``.
        callback : callable, optional
            Called with a ``Progress`` as the work goes on. Returning True raises ``Cancelled``.
        cache : Cache, optional
            Keeps the graph and the kernel for later fits on the same X.
        groups : array-like of shape (rows,), optional
            Each row's group, whose labels then obey ``group_rule``. None, "" and −1 mean no group.
        ordered : bool or list, default=False
            Whether the classes have an order: their sorted one, or the one listed.
        """
        settings = Settings(**{k: v for k, v in self.get_params().items() if k != "random_state"})
        if hasattr(self, "transduction_"):  # a fit that fails must not look like the last one
            delattr(self, "transduction_")
        features, candidates = self._fit_input(X, y)
        if votes is not None and len(votes.rows):
            self._check_votes(votes, candidates)
        if not isinstance(ordered, bool):
            old = ranking(self.classes_.astype(str), list(map(str, ordered)))
            self.classes_, candidates = self.classes_[old], candidates[:, old]
            votes = votes and replace(votes, classes=np.argsort(old)[votes.classes])
        numbers = None if groups is None else numbered(groups)
        if numbers is not None and len(numbers) != len(features):
            raise LaloError(f"X has {len(features)} rows, but groups has {len(numbers)}.")
        problem = Problem(features, candidates, self.classes_, votes, numbers, ordered is not False)
        result = fit(problem, settings, cache=cache, callback=callback, seed=self._seed())
        self._publish(result)
        for message in (*result.warnings, *result.on_relaxed()):
            warnings.warn(message, LaloWarning, stacklevel=2)
        if result.stopped_early:
            warnings.warn(
                f"P was still moving after {self.max_iter} iterations. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _check_votes(self, votes: Votes, candidates: NDArray) -> None:
        if votes.rows.max() >= len(candidates) or votes.classes.max() >= len(self.classes_):
            raise LaloError(
                "The votes are for other rows or classes. For some of the rows, use "
                "votes.take(rows)."
            )
        # Named labels are sorted, which need not be the order that the votes' indices refer to.
        are_indices = self.classes_.tolist() == list(range(len(self.classes_)))
        if not are_indices and not candidates[votes.rows, votes.classes].all():
            raise LaloError(
                "Some votes are for a class that their row does not list, so y may number the "
                "classes differently. Pass y as a matrix, such as data.candidates."
            )

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _publish(self, result: Result) -> None:
        self._result, steps = result, result.trace.steps
        self.n_iter_ = len(steps)
        self.convergence_ = np.array([step.change for step in steps])
        self.objective_ = np.array([step.objective for step in steps])
        self.stages_ = np.array([step.stage for step in steps])
        self.false_listing_rates_ = result.false_listing_rates
        self.solver_, self.rank_, self.solver_gap_ = result.solver, result.rank, result.gap
        self.feature_weight_ = result.feature_weight
        self.label_distributions_ = result.P.toarray()
        self.transduction_ = self.classes_[result.labels]

    def distributions_at(self, iteration: int) -> sparse.csr_array:
        """P after this many iterations (0 is the start), as a sparse rows × classes matrix."""
        trace = self._result.trace
        for frame in trace.frames:
            if frame.iteration == iteration:
                return frame.P.copy()
        raise LaloError(
            f"Iteration {iteration} is not recorded. There are {self.n_iter_}, kept in steps of "
            f"{trace.stride}."
        )

    def _scores(self, X: NDArray) -> NDArray:
        return self._result.scores(X)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """With weighed evidence, probabilities. Otherwise the distribution nearest the scores."""
        features = self._new_rows(X)
        listed = np.zeros((len(features), len(self.classes_)), dtype=bool)
        return self._result.label_new(features, listed, self.classes_).P.toarray()


_PARAMETERS = "\n".join(
    f"{own.name} : {own.allowed}, default={getattr(LALO, own.name)!r}\n    {own.label}. {own.about}"
    for own in SETTINGS
    if hasattr(LALO, own.name)
)
LALO.__doc__ = inspect.cleandoc(LALO.__doc__ or "").replace("{settings}", _PARAMETERS)


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """``Scaling`` as a scikit-learn transformer."""

    def __init__(self, kind: str = "recommended") -> None:
        self.kind = kind

    def fit(self, X: ArrayLike, y: Any = None) -> "FeatureScaler":
        self.scaling_ = Scaling.fit(dense_features(self, X, reset=True), self.kind)
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self)
        return self.scaling_.apply(dense_features(self, X, reset=False))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """The recommended scaling adds a column."""
        names = super().get_feature_names_out(input_features)
        return np.append(names, "lalo_constant") if self.kind == "recommended" else names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def recommended() -> Pipeline:
    """The recommended recipe as an unfitted pipeline: scaling, then a ``LALO``.

    After ``fit``, the labels are in ``pipeline[-1].transduction_``. Crowd answers go in as
    ``fit(X, y, lalo__votes=data.votes)``.
    """
    parameters = dict(PRESETS["recommended"])
    scaler = FeatureScaler(parameters.pop("scaling"))
    return Pipeline([("scaler", scaler), ("lalo", LALO(**parameters))])
