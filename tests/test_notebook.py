"""What a notebook's user meets: their own index and types, figures, progress and scikit-learn."""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold

import lalo
from lalo.progress import Bar
from tests.helpers import ANIMALS, blob_frame
from tests.project.test_adding import answers


@pytest.fixture
def shuffled():
    return blob_frame(80).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "index",
    [
        lambda frame: frame,
        lambda frame: frame.drop(columns="id"),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index(frame.index // 2),
        lambda frame: frame.set_index(["id", "x2"]),
    ],
)
def test_the_result_has_the_frames_index(shuffled, index):
    frame = index(shuffled)
    found = lalo.disambiguate(frame, k=8, distributions=True)
    assert found.index.equals(frame.index) and "p_cat" in found
    assert (found["label"] == frame["truth"]).mean() > 0.9


def test_labels_warns_of_a_frame_that_it_would_misalign(shuffled):
    with pytest.warns(lalo.LaloWarning, match="disambiguate"):
        table = lalo.Project(lalo.load(shuffled)).labels()
    assert list(table.index) == list(range(80)) and list(table["id"]) == list(shuffled["id"])


def test_ids_and_labels_keep_their_types(shuffled):
    code = {name: 10 * at for at, name in enumerate(ANIMALS)}
    lists = [[code[name] for name in cell.split("|")] for cell in shuffled["candidates"]]
    frame = shuffled.assign(
        id=shuffled.index + 500, candidates=lists, truth=shuffled["truth"].map(code)
    )
    found = lalo.disambiguate(frame, keep_columns=True)
    assert found["id"].equals(frame["id"]) and found["x0"].equals(frame["x0"])
    assert found["label"].dtype == np.int64 and (found["label"] == frame["truth"]).mean() > 0.9
    assert found["runner_up"].dtype == "Int64" and found["runner_up"].hasnans
    assert list(found["candidates"]) == ["|".join(map(str, cell)) for cell in lists]
    assert list(found["candidates_input"]) == lists


@pytest.mark.parametrize("kind", ["category", "bool"])
def test_answers_give_a_row_for_each_item(kind):
    lines = answers(40)[["id", "worker", "answer"]].sample(frac=1, random_state=0)
    lines["answer"] = lines["answer"].astype(kind) if kind == "category" else lines["answer"] < "e"
    found = lalo.disambiguate(lines)
    assert found["id"].equals(lines["id"].drop_duplicates())
    assert found["label"].dtype == lines["answer"].dtype


def test_an_unknown_option_is_named(shuffled):
    with pytest.raises(lalo.LaloError, match="no option “lamda”"):
        lalo.disambiguate(shuffled, lamda=1)


def test_every_figure_draws_the_projects_own_numbers():
    project = lalo.Project(lalo.load(answers()))
    project.start_audit(0)
    for _ in range(25):
        project.answer_audit("cat")
    needs = {"distribution": ["r3"], "annotator": ["w1"], "map": ["r3"]}
    figures = {n: getattr(lalo.plots, n)(project, *needs.get(n, [])) for n in lalo.plots.__all__}
    assert all(figure.data for figure in figures.values())
    curve = [y for y in figures["convergence"].data[0].y if y is not None]
    assert curve == pytest.approx([step.change for step in project.result.trace.steps])
    assert figures["distribution"].data[0].name == project.labels()["label"][3]
    assert np.sum(figures["confusion"].data[0].z) == 80


def test_a_project_shows_itself_as_text_and_starts_no_fit():
    project = lalo.Project(lalo.load(blob_frame(names=["<b>", "dog", "eel"])))
    assert "Not up to date" in project._repr_html_() and project.result is None
    shown = project.fit()._repr_html_()
    assert "&lt;b&gt;" in shown and "<b>" not in shown and "Converged" in shown
    assert "60 rows" in repr(project)


def test_only_a_long_fit_in_a_notebook_shows_progress(blobs, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr("lalo.project.project.Bar", partial(Bar, patience=600))
    lalo.Project(blobs).fit()
    assert not capsys.readouterr().err
    monkeypatch.setattr("lalo.project.project.Bar", partial(Bar, patience=0))
    lalo.Project(blobs).fit()
    assert "Iterating" in capsys.readouterr().err


@pytest.mark.filterwarnings("error::lalo.LaloWarning")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_grid_search_splits_the_votes(jobs):
    data, folds = lalo.load(answers()), KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        lalo.recommended(), {"lalo__lam": [0.1, 1]}, cv=folds, n_jobs=jobs, error_score="raise"
    )
    search.fit(data.X, data.candidates, lalo__votes=data.votes)
    train, test = next(folds.split(data.X))
    by_hand = lalo.recommended().fit(
        data.X[train], data.candidates[train], lalo__votes=data.votes.take(train)
    )
    assert search.cv_results_["split0_test_score"][0] == by_hand.score(
        data.X[test], data.candidates[test]
    )


def test_the_pipeline_can_pass_dataframes(shuffled):
    X, y = shuffled[["x0", "x1", "x2"]], [set(cell.split("|")) for cell in shuffled["candidates"]]
    pipeline = lalo.recommended().set_output(transform="pandas").fit(X, y)
    scaled = pipeline[0].transform(X)
    assert isinstance(scaled, pd.DataFrame) and scaled.index.equals(X.index)
    assert list(pipeline.predict(X)) == list(lalo.recommended().fit(X, y).predict(X))
