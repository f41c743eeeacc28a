import errno
import io
import json
import os
import zipfile

import numpy as np
import pytest

import lalo
from lalo.project.autosave import Conflict, Store
from lalo.project.tables import to_csv
from tests.helpers import EXAMPLE, ROOT

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def project():
    return lalo.Project.open(FIXTURES / "project-v1.lalo")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def everything(project):
    return to_csv(project.labels(distributions=True, keep_columns=True, details=True))


def test_the_version_1_fixture_opens_whole(project):
    """Never regenerate these files: they stand for what users have stored."""
    assert project.is_current and not project.audit_is_stale
    assert everything(project) == (FIXTURES / "project-v1-labels.csv").read_bytes()
    assert (
        to_csv(project.predict(FIXTURES / "project-v1-new.csv"))
        == (FIXTURES / "project-v1-predicted.csv").read_bytes()
    )
    assert (project.settings.k, project.target, len(project.audit.answers)) == (7, 0.8, 25)
    assert [action.kind for action in project.decisions.done] == ["label", "rule out", "skip"]
    assert len(project.decisions.undone) == 1 and len(project.data.votes.names) == 3
    np.testing.assert_allclose(project.origin.read().X[:, :4], project.data.X[:, :4])
    project.redo()
    assert project.fit().is_current


def test_save_and_open_again(project, tmp_path):
    project.save(tmp_path / "p.lalo")
    assert everything(lalo.Project.open(tmp_path / "p.lalo")) == everything(project)


def test_a_matlab_project_keeps_its_splits(real, tmp_path):
    data = lalo.load(real / "mat-layouts" / "inside-a-struct.mat")
    lalo.Project(data).save(tmp_path / "p.lalo")
    np.testing.assert_array_equal(
        lalo.Project.open(tmp_path / "p.lalo").data.folds[9][1], data.folds[9][1]
    )


def edited(change):
    out = io.BytesIO()
    with zipfile.ZipFile(FIXTURES / "project-v1.lalo") as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            new.writestr(
                name,
                json.dumps(change(json.loads(old.read(name))))
                if name == "project.json"
                else old.read(name),
            )
    return out.getvalue()


@pytest.mark.parametrize(
    "content, message",
    [
        (lambda: edited(lambda m: m | {"version": 2}), "newer LALO"),
        (
            lambda: edited(
                lambda m: (
                    m | {"content": m["content"] | {"data": {"type": "os.system", "fields": {}}}}
                )
            ),
            "damaged",
        ),
        (lambda: edited(lambda m: m | {"content": m["content"] | {"result": 3}}), "damaged"),
        (lambda: (FIXTURES / "project-v1.lalo").read_bytes()[:-300], "damaged"),
        (EXAMPLE.read_bytes, "not a LALO project"),
    ],
)
def test_newer_and_damaged_files(content, message):
    with pytest.raises(lalo.LaloError, match=message):
        lalo.Project.open(content())


def test_autosave_lists_reopens_and_deletes(project, store):
    slot = store.slot()
    slot.save(project)
    project.answer_audit("yak")
    slot.save(project)
    (entry,) = store.recent()
    assert (entry.name, entry.checked) == (project.data.name, 27)
    assert everything(store.slot(entry.key).load()) == everything(project)
    store.delete(entry.key)
    assert store.recent() == []


def test_two_holders_never_overwrite_each_other(project, store):
    first = store.slot()
    first.save(project)
    second = store.slot(first.key)
    theirs = second.load()
    second.save(theirs)  # no change, so no conflict
    project.decide("s10", "yak")
    first.save(project)
    theirs.decide("s11", "emu")
    with pytest.raises(Conflict):
        second.save(theirs)
    assert store.slot(first.key).load().decisions == project.decisions


def test_a_full_disk_harms_nothing(project, store, tmp_path, monkeypatch):
    slot, before = store.slot(), project.decisions
    slot.save(project)
    project.save(tmp_path / "p.lalo")
    project.decide("s10", "yak")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for save in (lambda: slot.save(project), lambda: project.save(tmp_path / "p.lalo")):
            with pytest.raises(lalo.LaloError, match="No space left"):
                save()
    assert (
        store.slot(slot.key).load().decisions
        == lalo.Project.open(tmp_path / "p.lalo").decisions
        == before
    )
    slot.save(project)
    assert store.slot(slot.key).load().decisions == project.decisions


def test_a_key_cannot_name_another_folder(store):
    with pytest.raises(lalo.LaloError):
        store.slot("../projects")
