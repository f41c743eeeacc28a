import errno
import io
import json
import os
import re
import sqlite3
import zipfile
from dataclasses import fields
from functools import partial

import numpy as np
import pytest

import lalo
from lalo.data.loading import Origin
from lalo.formats.outputs import to_csv
from lalo.formats.source import Source
from lalo.options import ReadOptions
from lalo.project.autosave import Conflict, Store
from lalo.project.storage import archive
from lalo.schema.schema import Form, Why
from tests.helpers import EXAMPLE, ROOT, blob_frame, csv_rows

FIXTURES = ROOT / "tests" / "fixtures"
V1, V2 = FIXTURES / "project-v1.lalo", FIXTURES / "project-v2.lalo"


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
    found = csv_rows(everything(project))
    released = csv_rows((FIXTURES / "project-v1-labels.csv").read_bytes())
    for row in released:  # that release also accepted rows that no check or promise covered
        row["accepted"] = str(row["source"] == "reviewer")
    assert all(row.pop("label_check") for row in found)
    assert [list(row.items()) for row in found] == [list(row.items()) for row in released]
    assert (
        to_csv(project.predict(FIXTURES / "project-v1-new.csv").drop(columns="label_check"))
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


def manifest_of(path):
    with zipfile.ZipFile(path) as content:
        return json.loads(content.read("project.json"))


def edited(path, change, members=()):
    out = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        manifest = json.loads(old.read("project.json"))
        change(manifest)
        content = {name: old.read(name) for name in old.namelist()}
        for name, data in (
            content | {"project.json": json.dumps(manifest)} | dict(members)
        ).items():
            new.writestr(name, data)
    return out.getvalue()


def test_the_version_2_fixture_opens_whole():
    """Never regenerate it either. It holds the same work as the version-1 fixture."""
    project = lalo.Project.open(V2)
    assert project.is_current and not project.audit_is_stale
    assert everything(project) == everything(lalo.Project.open(V1))


@pytest.mark.parametrize(
    "path, change, message",
    [
        (V1, lambda m: m.update(version=4), "newer LALO"),
        (V2, lambda m: m.update(needs=["holograms"]), "newer LALO"),
        (V1, lambda m: m["content"].update(data={"type": "os.system", "fields": {}}), "damaged"),
        (V2, lambda m: m["decisions"]["done"][0].update(ids=["nobody"]), "damaged"),
        (V2, lambda m: m["answers"]["ids"].reverse(), "damaged"),
        (V2, lambda m: m["data"]["classes"].pop(), "damaged"),
    ],
)
def test_newer_and_inconsistent_files(path, change, message):
    with pytest.raises(lalo.LaloError, match=message):
        lalo.Project.open(edited(path, change))


def test_files_that_are_no_projects():
    for content in (V2.read_bytes()[:-300], EXAMPLE.read_bytes()):
        with pytest.raises(lalo.LaloError, match="damaged, or is not a LALO project"):
            lalo.Project.open(content)


def test_a_dropped_model_is_refitted_and_the_audit_lives(tmp_path):
    project = lalo.Project(lalo.load(blob_frame(60, spread=2)))
    project.start_audit()
    project.save(tmp_path / "p.lalo")
    bare = lalo.Project.open(edited(tmp_path / "p.lalo", lambda m: m.pop("model")))
    assert bare.result is None
    assert list(bare.labels()["label"]) == list(project.labels()["label"])
    assert not bare.audit_is_stale


@pytest.mark.parametrize(
    "path, change",
    [
        (V1, lambda m: m["content"].update(result=3)),
        (V2, lambda m: m["model"].pop("scorer")),
        (V2, lambda m: m["model"].update(targets={"$member": "gone.npy"})),
    ],
)
def test_a_damaged_model_costs_no_work(project, path, change):
    with pytest.warns(lalo.LaloWarning, match="damaged model"):
        opened = lalo.Project.open(edited(path, change))
    assert opened.result is None and opened.decisions == project.decisions
    assert opened.audit.answers == project.audit.answers


def test_diagnostics_and_later_keys_are_optional(project):
    def change(manifest):
        manifest["a later key"] = 1
        for key in ("frames", "steps", "stride", "neighbours"):
            del manifest["model"][key]

    assert everything(lalo.Project.open(edited(V2, change))) == everything(project)


def test_every_setting_is_stored(project, tmp_path):
    project.save(tmp_path / "p.lalo")
    assert set(manifest_of(tmp_path / "p.lalo")["settings"]) == {
        f.name for f in fields(lalo.Settings)
    }


def test_what_a_batch_changed_is_kept(store, tmp_path):
    frame = blob_frame(90, spread=3)
    project = lalo.Project(lalo.load(frame[:20]))
    added, slot = project.add(frame[20:]), store.slot()
    slot.save(project)
    project.save(tmp_path / "p.lalo")
    assert len(added.changed)
    for again in (store.slot(slot.key).load(), lalo.Project.open(tmp_path / "p.lalo")):
        assert str(again.last_addition) == str(added)
        assert again.last_addition.changed.to_dict() == added.changed.to_dict()


def test_a_column_can_have_any_name(tmp_path):
    blob_frame(20).assign(**{"$member": "1.npy"}).to_csv(tmp_path / "a.csv", index=False)
    options = ReadOptions(roles={"$member": "ignored"})
    origin = Origin(Source.from_path(tmp_path / "a.csv"), options)
    lalo.Project(origin.read(), origin=origin).save(tmp_path / "p.lalo")
    again = lalo.Project.open(tmp_path / "p.lalo")
    assert again.origin.options == options and set(again.data.table.text("$member")) == {"1.npy"}


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m["done"][0].update(rows=[10**6]),
        lambda m: m["done"][0].update(rows=[-1]),
        lambda m: m["done"][0].update(kind="guess"),
        lambda m: m["audit"].update(scores=[0.5]),
        lambda m: m["data"].update(X={"$member": "gone.npy"}),
    ],
)
def test_damage_in_the_present_format(project, change, tmp_path):
    project.save(tmp_path / "p.lalo")
    with pytest.raises(lalo.LaloError, match="damaged, or is not"):
        lalo.Project.open(edited(tmp_path / "p.lalo", change))


def test_every_stored_key_is_documented(project, tmp_path):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    documented = set(re.findall(r"`([^`]+)`", (ROOT / "docs" / "format.md").read_text("utf-8")))
    found = set(Why) | set(Form)
    for path in (V1, *FIXTURES.glob("v?/*/project.lalo")):
        (tmp_path / "p.lalo").unlink(missing_ok=True)
        opened = lalo.Project.open(path)
        opened.save(tmp_path / "p.lalo")
        users = {*opened.data.table.columns, *(c.name for c in opened.data.schema.columns)}
        found |= keys(manifest_of(tmp_path / "p.lalo")) - users
    assert found - documented == set()


@pytest.mark.parametrize("member", ["project.json", "1.bin"])
def test_a_file_that_expands_hugely_is_refused_unread(member, monkeypatch):
    monkeypatch.setattr(archive, "ALLOWANCE", 10**5)
    content = edited(V2, lambda m: None, {member: b" " * 10**7})
    with pytest.raises(lalo.LaloError, match="limit of 20 times its size"):
        lalo.Project.open(content)


def test_whatever_is_saved_opens_again(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "ALLOWANCE", 10**5)
    frame = blob_frame(20).assign(remark="a" * 10**5)
    lalo.Project(lalo.load(frame)).save(tmp_path / "p.lalo")
    assert len(lalo.Project.open(tmp_path / "p.lalo").data) == 20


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


def test_a_workers_address_is_not_stored_and_the_upload_is_still_recognised(store, tmp_path):
    lines = [
        f"{unit},1/2/2020 10:00:00,{worker},0.9,203.0.113.{worker},{'ab'[(unit + worker) % 3 > 0]}"
        for unit in range(8)
        for worker in range(3)
    ]
    content = "\n".join(["_unit_id,_created_at,_worker_id,_trust,_ip,answer", *lines]).encode()

    def uploaded(name):
        origin = Origin(Source(name, content))
        return lalo.Project(origin.read(), origin=origin)

    slot, project = store.slot(), uploaded("a.csv")
    project.decide("1", "a")
    slot.save(project)
    slot = store.slot(slot.key)
    slot.save(slot.load())
    project.save(tmp_path / "p.lalo")
    with slot.transaction() as db:
        parts = [io.BytesIO(content) for (content,) in db.execute("SELECT content FROM parts")]
    for file in (tmp_path / "p.lalo", *parts):
        with zipfile.ZipFile(file) as stored:
            assert not any(b"203.0.113" in stored.read(name) for name in stored.namelist())
    assert [entry.key for entry in store.further_along(uploaded("a.csv"))] == [slot.key]


def test_a_batch_in_the_projects_encoding_is_stored_without_addresses(tmp_path):
    def export(units):
        lines = [
            f"{unit},1/2/2020 10:00:00,{n},0.9,203.0.113.{n},{'кошка' if n else 'собака'}"
            for unit in units
            for n in range(3)
        ]
        text = "\n".join(["_unit_id,_created_at,_worker_id,_trust,_ip,answer", *lines])
        return Source("a.csv", text.encode("cp1251"))

    origin = Origin(export(range(8)), ReadOptions(encoding="cp1251"))
    project = lalo.Project(origin.read(), origin=origin)
    project.add(export(range(8, 12)))
    project.save(tmp_path / "p.lalo")
    with zipfile.ZipFile(tmp_path / "p.lalo") as stored:
        assert not any(b"203.0.113" in stored.read(name) for name in stored.namelist())
    assert len(lalo.Project.open(tmp_path / "p.lalo").origin.read()) == 12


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


class FullDisk(sqlite3.Connection):
    def execute(self, statement, *values):
        if statement == "COMMIT":
            raise sqlite3.OperationalError("database or disk is full")
        return super().execute(statement, *values)


def test_the_log_says_who_did_what_and_only_grows(project, store):
    def log():
        with slot.transaction() as db:
            return db.execute("SELECT by, what, change FROM log").fetchall()

    slot, project.reviewer = store.slot(), "Zoë"
    slot.save(project)
    project.decide("s10", "yak")
    slot.save(project)
    slot.save(project)
    before = log()
    project.undo()
    slot.save(project)
    assert log()[:2] == before
    assert [entry[:2] for entry in log()[1:]] == [("Zoë", "done"), ("Zoë", "done, undone")]
    assert store.slot(slot.key).load().decisions == project.decisions


def test_a_full_disk_harms_nothing(project, store, tmp_path, monkeypatch):
    slot, before = store.slot(), project.decisions
    slot.save(project)
    project.save(tmp_path / "p.lalo")
    project.decide("s10", "yak")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=FullDisk))
        for save in (lambda: slot.save(project), lambda: project.save(tmp_path / "p.lalo")):
            with pytest.raises(lalo.LaloError, match="No space left|disk is full"):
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
