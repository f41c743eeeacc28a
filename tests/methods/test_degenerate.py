import numpy as np
import pytest

import lalo
from lalo.methods import memory
from tests.helpers import blob_arrays, pipeline

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
X, Y, TRUTH = blob_arrays(spread=0.5)


@pytest.fixture(params=["cvxpy", "projection", "recommended", "low rank"])
def fit(request):
    def run(X, Y, **options):
        preset = "recommended" if request.param == "recommended" else "paper"
        own = {"recommended": {}, "low rank": {"rank": 30}}.get(request.param)
        own = {"solver": request.param} if own is None else own
        fitted = pipeline(preset, **own, **options).fit(X, Y)
        model = fitted[-1]
        for values in (model.label_distributions_, model.objective_, fitted.predict_proba(X)):
            assert np.isfinite(values).all()
        return model

    return run


@pytest.mark.parametrize(
    "features, options",
    [(np.column_stack([X, np.full(60, 7.0)]), {}), (X, {"mu": 0}), (X, {"k": 500})],
    ids=["constant column", "no graph", "k above rows"],
)
def test_separate_classes_are_still_found(fit, features, options):
    assert (fit(features, Y, **options).transduction_ == TRUTH).mean() > 0.95


def test_more_duplicates_than_neighbours(fit):
    model = fit(np.repeat(X, 4, axis=0), np.repeat(Y, 4, axis=0), k=2)
    assert (model.transduction_ == np.repeat(TRUTH, 4)).mean() > 0.95


def test_identical_rows_take_the_class_that_all_list(fit):
    sets = [{"a", "b"}, {"b", "c"}, {"b", "d"}] * 4
    assert set(fit(np.ones((12, 2)), sets).transduction_) == {"b"}


def test_a_class_that_is_never_a_candidate_changes_nothing(fit):
    padded = fit(X, np.pad(Y, ((0, 0), (1, 0))), allow_outside=True).label_distributions_
    assert not padded[:, 0].any()
    np.testing.assert_allclose(
        padded[:, 1:], fit(X, Y, allow_outside=True).label_distributions_, atol=1e-5
    )


def test_only_singletons(fit):
    assert (fit(X, TRUTH).transduction_ == TRUTH).all()


def test_one_row_and_one_class(fit):
    assert fit(X[:1], [{"a", "b"}]).transduction_ == ["a"]
    assert set(fit(X, ["a"] * 60).transduction_) == {"a"}


def test_exact_ties_go_to_the_first_class(fit):
    model = fit(X, np.ones((60, 2), dtype=bool))
    np.testing.assert_allclose(model.label_distributions_, 0.5, atol=1e-6)
    assert not model.transduction_.any()


@pytest.mark.parametrize("far", [1e6, 1e300])
def test_a_far_outlier_is_named_by_the_paper_mode_and_harmless_in_the_recipe(far):
    wild = X.copy()
    wild[7] = far
    with pytest.warns(lalo.LaloWarning, match="Row 8 lies so far"):
        assert np.isfinite(lalo.LALO().fit(wild, Y).label_distributions_).all()
    assert (lalo.recommended().fit(wild, Y)[-1].transduction_ == TRUTH).mean() > 0.95


def test_a_fit_too_large_for_memory_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**9)
    rows = np.zeros((50_000, 2))
    with pytest.raises(lalo.LaloError, match="GiB of memory.*rank"):
        lalo.LALO(rank=None).fit(rows, np.arange(50_000) % 2)
