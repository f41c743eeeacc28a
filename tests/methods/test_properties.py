import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lalo
from lalo.methods.support import Support
from tests.helpers import blob_arrays


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    m, n_classes = draw(st.integers(3, 30)), draw(st.integers(2, 6))
    Y = rng.random((m, n_classes)) < 0.4
    Y[np.arange(m), rng.integers(n_classes, size=m)] = True
    options = {
        "k": draw(st.integers(1, 12)),
        "lam": draw(st.sampled_from([0.01, 0.3, 10])),
        "mu": draw(st.sampled_from([0, 0.005, 0.5, 20])),
        "solver": draw(st.sampled_from(["cvxpy", "projection"])),
        "sharpness": draw(st.sampled_from([0, 0.3])),
        "distractor_penalty": draw(st.sampled_from([0, 0.05])),
        "contrast": draw(st.sampled_from([0, 3])),
        "balance": draw(st.sampled_from([0, 0.1])),
    }
    return rng.normal(size=(m, draw(st.integers(1, 5)))), Y, lalo.LALO(tol=0, max_iter=8, **options)


@given(problems())
def test_every_iteration_stays_on_the_candidates_simplex(problem):
    X, Y, model = problem
    model.fit(X, Y)
    for iteration in range(model.n_iter_ + 1):
        P = model.distributions_at(iteration).toarray()
        assert P.min() >= 0 and not P[~Y].any()
        np.testing.assert_allclose(P.sum(axis=1), 1, atol=1e-6)
    assert Y[np.arange(len(Y)), model.transduction_].all()


@given(problems(), st.booleans())
def test_the_objective_never_rises_within_a_stage(problem, outside):
    X, Y, model = problem
    model.set_params(allow_outside=outside).fit(X, Y)
    assert (np.diff(model.objective_)[np.diff(model.stages_) == 0] <= 1e-5).all()


@given(problems(), st.integers(0, 100))
def test_permuting_rows_and_classes_permutes_the_result(problem, seed):
    X, Y, model = problem
    rows, classes = (np.random.default_rng(seed).permutation(n) for n in Y.shape)
    P = model.fit(X, Y).label_distributions_
    np.testing.assert_allclose(
        model.fit(X[rows], Y[rows][:, classes]).label_distributions_, P[rows][:, classes], atol=1e-4
    )


@given(problems(), st.booleans())
def test_projection_meets_its_optimality_condition(problem, misled):
    X, Y, _ = problem
    support = Support.from_mask(Y)
    values = 3 * np.resize(X, support.n_entries)
    near = support.project(-values, support.uniform()) if misled else support.uniform()
    projected = support.project(values, near)
    np.testing.assert_allclose(support.row_sums(projected), 1)
    for row in range(len(Y)):
        own = support.rows == row
        gaps, kept = (values - projected)[own], projected[own] > 0
        np.testing.assert_allclose(gaps[kept], gaps.max(), atol=1e-12)


def test_the_curve_is_the_distance_between_recorded_iterations():
    model = lalo.LALO().fit(*blob_arrays()[:2])
    frames = [model.distributions_at(t).toarray() for t in range(model.n_iter_ + 1)]
    np.testing.assert_allclose(
        np.linalg.norm(np.diff(frames, axis=0), axis=(1, 2)), model.convergence_, atol=1e-6
    )


@pytest.mark.parametrize("scale, shift", [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, shift):
    X, Y, _ = blob_arrays()
    moved = lalo.LALO().fit(X * scale + shift, Y)
    np.testing.assert_allclose(
        moved.label_distributions_, lalo.LALO().fit(X, Y).label_distributions_, atol=1e-5
    )
