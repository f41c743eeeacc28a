"""Each method against its own definition, written out the slow way."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from scipy.special import digamma, expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from lalo.baselines import CLPL, IPAL, LSBCMM, PLKNN, PLSVM
from tests.helpers import blob_arrays

ALL = [PLKNN, CLPL, IPAL, PLSVM, LSBCMM]
X, Y, TRUTH = blob_arrays(48, features=8, spread=3)
NEW = np.random.default_rng(5).normal(size=(15, 8)) * 3
X1 = np.column_stack([np.ones(48), X])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", [PLKNN(), CLPL(), IPAL(), PLSVM(0.01), LSBCMM()], ids=repr)
def test_scikit_learn_s_checks(method):
    assert [
        r["check_name"] for r in check_estimator(method, on_fail=None) if r["status"] == "failed"
    ] == []


@pytest.mark.parametrize("method", ALL)
def test_separate_classes_are_found(method):
    features, candidates, truth = blob_arrays(200, features=8)
    model = method().fit(features[:100], candidates[:100])
    assert (model.transduction_ == truth[:100]).mean() > 0.9
    assert (model.predict(features[100:]) == truth[100:]).mean() > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize(
    "features, candidates",
    [(X * 0, Y), (X, Y | True), (X, np.pad(Y, ((0, 0), (1, 0)))), (X[:2], Y[:2])],
)
def test_degenerate_data(method, features, candidates):
    model = method().fit(features, candidates)
    assert np.isfinite(model.decision_function(features)).all()
    assert candidates[np.arange(len(candidates)), model.transduction_].all()


def test_plknn():
    for x, scores in zip(NEW, PLKNN(k=5).fit(X, Y).decision_function(NEW), strict=True):
        distances = np.linalg.norm(X - x, axis=1)
        near = np.argsort(distances)[:5]
        np.testing.assert_allclose(
            scores, sum((1 - distances[j] / distances[near].sum()) * Y[j] for j in near)
        )
    assert (PLKNN(k=1).fit(X, TRUTH).predict(X + 1e-3) == TRUTH).all()


def test_clpl_reaches_the_optimum():
    W = cp.Variable((9, 4))
    means = cp.sum(cp.multiply(X1 @ W, Y / Y.sum(axis=1, keepdims=True)), axis=1)
    loss = cp.sum_squares(cp.pos(1 - means)) + cp.sum_squares(
        cp.multiply(~Y * 1.0, cp.pos(1 + X1 @ W))
    )
    cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + 0.5 * loss)).solve(cp.CLARABEL)
    np.testing.assert_allclose(CLPL(0.5, scaling="none").fit(X, Y).coef_, W.value, atol=2e-3)


def test_plsvm_nears_the_optimum_where_the_problem_is_convex():
    hot = np.eye(4)[TRUTH]
    W = cp.Variable((9, 4))
    margins = cp.sum(cp.multiply(X1 @ W, hot), axis=1) - cp.max(X1 @ W - 1e3 * hot, axis=1)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + cp.mean(cp.pos(1 - margins))))
    optimum = problem.solve(cp.CLARABEL)
    W.value = PLSVM(1.0, scaling="none", max_iter=3000).fit(X, TRUTH).coef_
    assert problem.objective.value == pytest.approx(optimum, rel=0.01)


def test_plsvm_needs_only_the_best_candidate_to_win():
    features, candidates, _ = blob_arrays(80, features=8, spread=0.3)
    scores = PLSVM(0.01, max_iter=1000).fit(features, candidates).decision_function(features)
    rival = np.where(candidates, -np.inf, scores).max(axis=1)
    assert np.median(np.where(candidates, scores, -np.inf).max(axis=1) - rival) >= 1
    assert np.median(np.where(candidates, scores, np.inf).min(axis=1) - rival) < 0.5


def test_ipal():
    W = np.zeros((48, 48))
    for i, near in enumerate(np.argsort(cdist(X, X), axis=1)[:, 1:6]):
        W[i, near] = nnls(X[near].T, X[i])[0]
    W /= W.sum(axis=1, keepdims=True)
    F = start = Y / Y.sum(axis=1, keepdims=True)
    for _ in range(100):
        F = (0.95 * W @ F + 0.05 * start) * Y
        F /= F.sum(axis=1, keepdims=True)
    labels = (F * start.sum(axis=0) / F.sum(axis=0)).argmax(axis=1)
    model = IPAL(k=5, scaling="none").fit(X, Y)
    np.testing.assert_allclose(model.label_distributions_, F)
    assert (model.transduction_ == labels).all()
    for x, predicted in zip(NEW, model.predict(NEW), strict=True):
        near = np.argsort(np.linalg.norm(X - x, axis=1))[:5]
        weights = nnls(X[near].T, x)[0]
        assert predicted == min(
            sorted(set(labels[near])),
            key=lambda c: np.linalg.norm(x - (weights * (labels[near] == c)) @ X[near]),
        )


def test_lsbcmm_s_first_round_and_its_bound():
    small = X / 5
    a = 1 + 10 * np.eye(4)
    r = np.exp(digamma(a) - digamma(a.sum(axis=1, keepdims=True)))[None] * Y[:, None, :] / 4
    r /= r.sum(axis=(1, 2), keepdims=True)
    model = LSBCMM(max_iter=1, scaling="none").fit(small, Y)
    np.testing.assert_allclose(model.concentrations_, 0.05 + r.sum(axis=0))
    design = np.column_stack([np.ones(48), small])
    weights = np.r_[r[:, 1].sum(axis=1), r[:, 2:].sum(axis=(1, 2))]
    gate = LogisticRegression(fit_intercept=False, tol=1e-8).fit(
        np.vstack([design] * 2), np.arange(96) < 48, weights
    )
    np.testing.assert_allclose(
        expit(design @ model.gates_[:, 1]), gate.predict_proba(design)[:, 1], atol=5e-3
    )
    bound = LSBCMM().fit(X, Y).bound_
    assert len(bound) > 3 and (np.diff(bound) >= -1e-8).all()
