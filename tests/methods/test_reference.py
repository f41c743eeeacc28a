"""The solver against independent answers."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import lalo
from tests.helpers import blob_arrays

SOLVERS = ["cvxpy", "projection"]


def textbook(X, k, lam):
    """H and L, straight from the paper's equations."""
    m, distances = len(X), cdist(X, X)
    K = np.exp(-(distances**2) / (2 * pdist(X).mean() ** 2))
    G = np.linalg.inv(K / (2 * lam) + np.eye(m) / 2)
    b = np.tile(G.sum(axis=0) / G.sum(), (m, 1))
    H = K @ G @ (np.eye(m) - b) / (2 * lam) + b
    np.fill_diagonal(distances, np.inf)
    kth = np.sort(distances, axis=1)[:, [k - 1]]
    S = np.exp(-(distances**2) / kth.mean() ** 2) * (distances <= kth)
    S = S + S.T
    return H, np.eye(m) - S / np.sqrt(np.outer(S.sum(axis=1), S.sum(axis=1)))


@pytest.mark.parametrize("solver", SOLVERS)
def test_lost_matches_the_expected_run(real, lost, solver):
    model = lalo.LALO(tol=0, solver=solver).fit(lost.X, lost.candidates)
    expected = real / "expected"
    assert (model.solver_, model.n_iter_) == (solver, 50)
    np.testing.assert_allclose(
        model.label_distributions_,
        np.loadtxt(expected / "lost-distributions.csv", delimiter=","),
        atol=1e-4,
    )
    np.testing.assert_allclose(
        model.convergence_, np.loadtxt(expected / "lost-convergence.csv"), atol=1e-4
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_authors_split(real, solver):
    data = lalo.load(real / "mat-layouts" / "presplit.mat")
    X_test, truth = data.holdout
    model = lalo.LALO(tol=0, solver=solver).fit(data.X, data.candidates)
    assert abs((model.predict(X_test) == truth).sum() - 405) <= 2


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("mu", [0, 0.05, 5])
def test_iteration_reaches_the_optimum_of_the_whole_problem(solver, mu):
    X, Y, _ = blob_arrays(30, spread=2.5)
    H, L = textbook(X, k=4, lam=0.5)
    M = np.eye(30) - H + mu * L
    P = cp.Variable(Y.shape)
    cost = sum(cp.quad_form(P[:, c], cp.psd_wrap((M + M.T) / 2)) for c in range(4))
    optimum = cp.Problem(cp.Minimize(cost), [P >= 0, Y * 1.0 >= P, cp.sum(P, axis=1) == 1]).solve(
        cp.CLARABEL
    )

    model = lalo.LALO(4, 0.5, mu, max_iter=500, tol=1e-6, solver=solver).fit(X, Y)
    assert model.objective_[-1] == pytest.approx(optimum, rel=1e-6)
    np.testing.assert_allclose(model.label_distributions_, P.value, atol=1e-3)
    np.testing.assert_allclose(model.decision_function(X), H @ P.value, atol=1e-3)
    assert np.abs(P.value - Y / Y.sum(axis=1, keepdims=True)).max() > 0.2


def test_the_sharpened_objective_is_the_documented_one():
    X, Y, _ = blob_arrays(30, spread=2.5)
    H, L = textbook(X, k=4, lam=0.5)
    model = lalo.LALO(4, 0.5, 0.1, sharpness=0.3).fit(X, Y)
    P = model.label_distributions_
    assert model.objective_[-1] == pytest.approx(
        np.trace(P.T @ (np.eye(30) - 1.3 * H + 0.1 * L) @ P)
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"sharpness": 0.3, "distractor_penalty": 0.05}, {"allow_outside": True}, {"mu": 100}],
)
def test_the_solvers_agree(options):
    X, Y, _ = blob_arrays(80, spread=2)
    first, second = (lalo.LALO(solver=s, tol=0, verify=True, **options).fit(X, Y) for s in SOLVERS)
    np.testing.assert_allclose(first.label_distributions_, second.label_distributions_, atol=1e-3)
    assert 0 < second.solver_gap_ < 1e-5
