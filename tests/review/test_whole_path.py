"""The convergence curve and each row's history survive a decision."""

from dataclasses import astuple, replace

import numpy as np
import pytest

import lalo
from lalo.plots import rows, runs
from lalo.project.tables import history_table


@pytest.fixture(params=["paper", "recommended"])
def project(request, blobs):
    return lalo.Project(blobs, lalo.Settings.of(request.param, solver="projection")).fit()


def overrule(project):
    """Decide the most doubtful row against the model."""
    row = int(project.result.lead.argmin())
    project.decide(project.data.ids[row], project.result.classes[project.result.runner_up[row]])
    return row


def test_the_path_runs_from_the_uniform_start(project):
    first = [step for step in project.result.trace.steps if step.stage == 1]
    row, heard = overrule(project), []
    trace = project.fit(callback=lambda progress: heard.append(progress.step)).result.trace
    assert list(trace.steps[: len(first)]) == first and trace.steps[len(first)].decided
    assert [step.iteration for step in trace.steps] == list(range(1, len(trace.steps) + 1))
    assert list(filter(None, heard)) == list(trace.steps)
    classes, shares = trace.of_row(row)
    np.testing.assert_allclose(shares[0], 1 / len(classes))
    assert sorted(shares[-1]) == [0, 1]
    assert list(history_table(project.result)["decided"]) == [s.decided for s in trace.steps]
    for figure in (
        runs.convergence(trace.steps, [], False, 0.1),
        rows.distribution_lines(trace, row, project.result.classes),
    ):
        assert "decisions applied" in [note.text for note in figure.layout.annotations]


def test_it_is_the_same_after_more_decisions_a_slider_move_and_saving(project, tmp_path):
    overrule(project)
    project.decide(project.data.ids[0], "a new class")
    project.fit().save(tmp_path / "p.lalo")
    expected, settings = project.result.trace, project.settings
    project.settings = replace(settings, mu=0.5)
    assert not project.fit().result.trace.steps[0].decided
    project.settings = settings
    for other in (project.fit(), lalo.Project.open(tmp_path / "p.lalo")):
        np.testing.assert_allclose(
            [astuple(step) for step in other.result.trace.steps], list(map(astuple, expected.steps))
        )
        np.testing.assert_array_equal(other.result.trace.of_row(0)[1], expected.of_row(0)[1])
