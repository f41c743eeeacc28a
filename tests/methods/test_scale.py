"""The low-rank model, approximate neighbours, reuse and bounded history."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lalo
from lalo.methods import graph, memory, trace, workspace
from lalo.methods.fitting import fit
from lalo.methods.label_step import SOLVERS
from lalo.methods.problem import Problem
from lalo.votes import Votes
from tests.helpers import blob_arrays, pipeline


@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("classes", [5, 80])
def test_low_rank_gives_the_exact_labels(preset, classes):
    X, Y, _ = blob_arrays(1200, classes, features=5, spread=1.5)
    exact, low = (
        pipeline(preset, rank=rank, solver="projection").fit(X, Y) for rank in (None, 300)
    )
    assert (exact[-1].rank_, low[-1].rank_) == (None, 300)
    assert (exact[-1].transduction_ == low[-1].transduction_).mean() > 0.99
    assert np.abs(exact.decision_function(X + 0.1) - low.decision_function(X + 0.1)).mean() < 0.005


def test_low_rank_keeps_small_classes_when_they_outnumber_the_features():
    rng, weights = np.random.default_rng(0), 1 / np.arange(3, 83)
    truth, other = rng.choice(80, (2, 2000), p=weights / weights.sum())
    X = 0.6 * rng.normal(size=(80, 40))[truth] + rng.normal(size=(2000, 40))
    Y = np.eye(80, dtype=bool)[truth] | np.eye(80, dtype=bool)[other]
    exact, low = (
        (lalo.LALO(rank=rank, lam=0.1, solver="projection").fit(X, Y).transduction_ == truth).mean()
        for rank in (None, 300)
    )
    assert low > exact - 0.005


@pytest.mark.parametrize("preset, rank", [("recommended", 60), ("paper", None)])
def test_a_decision_keeps_the_graph_and_the_kernel(monkeypatch, blobs, preset, rank):
    project, cache = lalo.Project(blobs, lalo.Settings.of(preset, rank=rank)), lalo.Cache()
    project.fit(cache=cache).decide("r0", "a new class")
    for part in ("Basis", "ExactKernel", "Graph"):
        monkeypatch.delattr(workspace, part)
    assert project.fit(cache=cache).labels()["label"][0] == "a new class"


def test_many_rows_choose_low_rank_and_build_nothing_square():
    X, Y, truth = blob_arrays(12_000, features=4)
    tracemalloc.start()
    model = lalo.LALO().fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.rank_, model.solver_) == (1000, "projection")
    assert peak < 12_000**2  # less than one byte for each pair of rows
    assert (model.transduction_ == truth).mean() > 0.95


def test_less_free_memory_lowers_the_rank(monkeypatch):
    problem = Problem(np.zeros((500_000, 10)), np.ones((500_000, 2), dtype=bool), np.arange(2))
    monkeypatch.setattr(memory, "free_memory", lambda: 2 * 10**9)
    assert memory.affordable_ranks(problem, lalo.Settings())[0] < memory.RANK


@pytest.mark.parametrize("outside", [None, False])
@pytest.mark.parametrize("n_annotators", [5, 500])
def test_votes_among_many_classes_take_the_memory_that_is_announced(n_annotators, outside):
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(400), 10)
    classes, who = rng.integers(300, size=4000), rng.integers(n_annotators, size=4000)
    votes = Votes(rows, classes, np.ones(4000), who, tuple(map(str, range(n_annotators))))
    problem = Problem(np.empty((400, 0)), votes.counts((400, 300)) > 0, np.arange(300), votes)
    settings = lalo.Settings.of(allow_outside=outside, max_iter=3)
    tracemalloc.start()
    fit(problem, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak == pytest.approx(memory._other_bytes(problem, settings), rel=0.25)


def test_a_rank_too_low_for_the_data_warns():
    X, Y, _ = blob_arrays(500, features=60, spread=4)
    with pytest.warns(lalo.LaloWarning, match="too low"):
        lalo.LALO(rank=25, bandwidth=0.5).fit(X, Y)


def test_approximate_neighbours_repeat_and_find_most_of_the_true_ones(monkeypatch):
    X = blob_arrays(6000, features=12)[0]
    X[:2500] = X[0]  # more than a cell may hold
    monkeypatch.setattr(graph, "CELL_ROWS", 100)
    truth = graph.nearest(X, 10)[0]
    monkeypatch.setattr(graph, "is_approximate", lambda *_: True)
    distances, found = graph.nearest(X, 10)
    assert (distances <= truth[:, -1:] + 1e-9).mean() > 0.95
    assert (found != np.arange(6000)[:, None]).all()
    np.testing.assert_array_equal(found, graph.nearest(X, 10)[1])


@pytest.mark.parametrize(
    "rank, change, rebuilt",
    [
        (None, {"mu": 0.5}, []),
        (None, {"k": 4}, ["graph"]),
        (None, {"lam": 1.0}, ["kernel"]),
        (40, {"lam": 1.0}, []),
        (40, {"bandwidth": 2.0}, ["kernel"]),
    ],
)
def test_a_change_rebuilds_only_what_depends_on_it(monkeypatch, rank, change, rebuilt):
    X, Y, _ = blob_arrays(100)
    cache, built = lalo.Cache(), []
    lalo.LALO(rank=rank).fit(X, Y, cache=cache)
    fresh = lalo.LALO(rank=rank, **change).fit(X, Y)
    for owner, name, part in (
        (workspace.Graph, "build", "graph"),
        (workspace, "ExactKernel", "kernel"),
        (workspace, "Basis", "kernel"),
    ):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=original, p=part: built.append(p) or f(*a))
    cached = lalo.LALO(rank=rank, **change).fit(X, Y, cache=cache)
    assert built == rebuilt
    np.testing.assert_array_equal(cached.label_distributions_, fresh.label_distributions_)


def test_the_cache_is_bounded_and_tells_data_apart():
    cache = lalo.Cache(200_000)
    for seed in range(6):
        X, Y, _ = blob_arrays(100, seed=seed)
        cached = lalo.LALO().fit(X, Y, cache=cache)
        np.testing.assert_array_equal(cached.objective_, lalo.LALO().fit(X, Y).objective_)
        assert 0 < cache.nbytes <= 200_000


def test_history_thins_but_keeps_each_stage_s_ends(monkeypatch):
    X, Y, _ = blob_arrays()
    monkeypatch.setattr(trace, "MAX_BYTES", 12 * 4 * Y.sum())
    model = lalo.LALO(distractor_penalty=0.1, tol=0, max_iter=37, solver="projection").fit(X, Y)
    for iteration in (0, 32, 37, 74):
        assert model.distributions_at(iteration).shape == Y.shape
    with pytest.raises(lalo.LaloError, match="kept in steps of"):
        model.distributions_at(33)


@pytest.mark.parametrize("rows, solver", [(80, "cvxpy"), (2000, "projection")])
def test_auto_uses_one_solver_for_every_step(monkeypatch, rows, solver):
    X, Y, _ = blob_arrays(rows)
    monkeypatch.delitem(SOLVERS, "projection" if solver == "cvxpy" else "cvxpy")
    # The confidence's auxiliary fits always use projection.
    assert lalo.recommended().set_params(lalo__evidence="fixed").fit(X, Y)[-1].solver_ == solver


@pytest.mark.parametrize("stretch", [1, 1e6])
def test_the_exact_search_is_exact_across_blocks(stretch):
    X = blob_arrays(5100, features=8)[0] * np.r_[stretch, np.ones(7)]
    expected = np.sort(cdist(X[-200:], X), axis=1)[:, 1:11]
    np.testing.assert_allclose(graph.nearest(X, 10)[0][-200:], expected, rtol=1e-4)
