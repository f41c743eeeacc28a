import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import lalo
from lalo.estimator import FeatureScaler
from lalo.votes import Votes
from tests.helpers import blob_arrays

X, Y, TRUTH = blob_arrays(90)
NAMES = np.array(["a", "b", "c", "d"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [lalo.LALO(), FeatureScaler()], ids=repr)
def test_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    "y",
    [
        Y * 1,
        Y * 2 - 1,
        sparse.csr_array(Y),
        Y.tolist(),
        [set(NAMES[r]) for r in Y],
        [list(NAMES[r]) for r in Y],
        [np.flatnonzero(r) for r in Y],
    ],
)
def test_every_form_of_y_gives_the_same_fit(y):
    expected = lalo.LALO().fit(X, Y)
    model = lalo.LALO().fit(X, y)
    np.testing.assert_array_equal(model.label_distributions_, expected.label_distributions_)
    assert model.score(X, y) == expected.score(X, Y) > 0.9


def test_grid_search_in_a_pipeline_finds_the_better_setting():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), lalo.LALO()),
        {"lalo__lam": [1e6, 0.05]},
        cv=3,
        error_score="raise",
    )
    assert search.fit(X, Y).best_params_ == {"lalo__lam": 0.05}


def test_inputs_are_unchanged_and_not_kept():
    features, candidates = X.copy(), Y.copy()
    candidates[0] = False
    model = lalo.LALO().fit(features, candidates)
    assert (features == X).all() and not candidates[0].any()
    before = model.decision_function(X)
    features[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), before)


def test_the_callback_hears_every_step_and_can_cancel():
    heard = []
    model = lalo.LALO().fit(X, Y, callback=heard.append)
    assert [p.step.change for p in heard if p.step] == model.convergence_.tolist()
    with pytest.raises(lalo.Cancelled):
        model.fit(X, Y, callback=lambda p: p.step is not None and p.step.iteration == 2)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["lost", "msrc-v2", "fg-net"])
def test_real_data_converges_without_a_warning(real, name):
    data = lalo.load(real / "benchmarks" / f"{name}.mat")
    assert lalo.LALO(solver="projection").fit(data.X, data.candidates).n_iter_ < 50


def test_running_out_of_iterations_warns():
    with pytest.warns(ConvergenceWarning):
        lalo.LALO(max_iter=1).fit(X, Y)


@pytest.mark.parametrize(
    "bad",
    [
        {"k": 0},
        {"k": 2.5},
        {"lam": 0},
        {"mu": -1},
        {"mu": np.nan},
        {"solver": "x"},
        {"rank": 0},
        {"tol": "x"},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(lalo.LaloError, match=f"^{next(iter(bad))} must be"):
        lalo.LALO(**bad).fit(X, Y)


@pytest.mark.parametrize(
    "y, message",
    [
        (Y.T, "Transpose"),
        (Y * 0.5, "only 0 and 1"),
        (Y & False, "no candidate"),
        ([{1, "a"}] * 90, "all text or all numbers"),
    ],
)
def test_bad_candidates_are_explained(y, message):
    with pytest.raises(lalo.LaloError, match=message):
        lalo.LALO().fit(X, y)


def test_votes_that_may_number_the_classes_differently_are_refused():
    X, _, truth = blob_arrays(40, classes=2)
    votes = Votes(np.arange(40), truth, np.ones(40), np.full(40, -1))
    with pytest.raises(lalo.LaloError, match="Pass y as a matrix"):
        lalo.recommended().fit(X, np.array(["yes", "no"])[truth], lalo__votes=votes)
    model = lalo.recommended().fit(X, np.array(["no", "yes"])[truth], lalo__votes=votes)[-1]
    assert (model.transduction_ == "yes").tolist() == (truth == 1).tolist()


@pytest.mark.filterwarnings("error")
def test_candidates_constrain_while_votes_are_evidence():
    X, Y, truth = blob_arrays(90, spread=30)
    answers = np.r_[truth, truth, (truth + 1) % 4]
    votes = Votes(np.tile(np.arange(90), 3), answers, np.ones(270), np.repeat([0, 1, 2], 90))
    model = lalo.LALO(evidence="weighed").fit(X, Y, votes=votes)
    assert not Y[votes.rows, votes.classes].all() and not model.label_distributions_[~Y].any()
    assert (model.transduction_ == truth).all()
