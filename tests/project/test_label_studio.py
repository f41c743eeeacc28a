"""Tasks for Label Studio, and its export on the way back.

The last tests drive a real Label Studio, if LALO_LABEL_STUDIO names its program.
"""

import io
import json
import os
import re
import secrets
import subprocess
import time
import urllib.request
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from PIL import Image

import lalo
from lalo.project import label_studio
from lalo.project.tables import ExportOptions
from tests.browser.driver import chromium
from tests.helpers import blob_frame, csv_rows, free_port
from tests.project.test_adding import answers

NAMES = ["007", "Möwe <b> & co", "US$ price", "f\x01ox"]
QUIET = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
QUIET |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}


@pytest.fixture
def tasks(run):
    lines = answers(30).replace(
        dict(zip(["cat", "dog", "eel"], NAMES[1:], strict=True)) | {"fox": NAMES[0]}
    )
    lines.assign(id=lines["id"].str[1:].str.zfill(3), worker=lines["worker"].str[1:]).to_csv(
        "votes.csv", index=False
    )
    run("run votes.csv --project p.lalo --format label-studio --queue queue.json -o labels.csv")
    return json.loads(Path("queue.json").read_bytes())


def shown(label):
    return label.replace("\x01", "␁")


def chosen(label):
    label = shown(label)
    return [
        {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [label]}}
    ]


def assert_comes_back(run, export, labels):
    """``labels`` are by id, all from the tool's first user."""
    rows = csv_rows(run(f"run p.lalo --decisions {export} --details")[0])
    decided = {row["id"]: (row["label"], row["reviewer"]) for row in rows if row["reviewer"]}
    assert decided == {id: (label, "Label Studio 1") for id, label in labels.items()}
    project, n = lalo.Project.open("p.lalo"), len(labels)
    assert project.add(export).summary == [
        f"{n} new votes, {n} of them for old rows.",
        "1 new annotator: “Label Studio 1”.",
    ]


def test_tasks_hold_the_queue_with_predictions_that_the_configuration_offers(run, tasks):
    queue, view = lalo.Project.open("p.lalo").queue(), ElementTree.parse("queue.xml")
    assert [task["data"]["lalo_id"] for task in tasks] == list(queue["id"])
    predictions = [task["predictions"][0] for task in tasks]
    assert [p["result"] for p in predictions] == [chosen(name) for name in queue["suggested"]]
    assert [p["score"] for p in predictions] == list(queue["confidence"])
    assert {c.get("alias", c.get("value")) for c in view.iter("Choice")} == set(map(shown, NAMES))
    assert view.find("Choices").get("toName") == view.find("Text").get("name")
    assert len(json.loads(run("run p.lalo --format label-studio")[0])) == 30
    assert "name in .json" in run("run p.lalo --format label-studio -o t.csv", 2)[1]


def test_an_export_comes_back_as_decisions_or_as_votes(run, tasks):
    for number, task in enumerate(tasks):
        done = [{"completed_by": 1, "result": chosen(name)} for name in NAMES[number : number + 1]]
        task |= {"id": 500 + number, "annotations": done}
    Path("export.json").write_text(json.dumps(tasks))
    assert_comes_back(
        run, "export.json", {t["data"]["lalo_id"]: n for t, n in zip(tasks, NAMES, strict=False)}
    )
    assert "may hold somebody" in run("run p.lalo --format label-studio -o export.json", 2)[1]


def test_a_task_shows_no_truth(run):
    blob_frame(30).assign(truth="secret").to_csv("t.csv", index=False)
    assert b"secret" not in run("run t.csv --format label-studio")[0]


def test_a_blank_label_is_no_prediction(tasks):
    project = lalo.Project.open("p.lalo")
    scores = [task["predictions"][0]["score"] for task in json.loads(label_studio.tasks(project))]
    least = float(np.median(scores))
    blanked = json.loads(label_studio.tasks(project, options=ExportOptions(min_confidence=least)))
    kept = [bool(task["predictions"]) for task in blanked]
    assert not all(kept) and all(k for k, s in zip(kept, scores, strict=True) if s >= least)


def with_clips(folder, n, seconds):
    """A project whose clips are in a zip, and so are written into the tasks."""
    clip = io.BytesIO()
    tone = np.sin(np.arange(8000 * seconds) / 3) + np.random.default_rng(0).random(8000 * seconds)
    soundfile.write(clip, tone / 3, 8000, format="WAV")
    with zipfile.ZipFile(folder / "clips.zip", "w") as archive:
        names = [f"{row}.wav" for row in range(n)]
        archive.writestr("clips.csv", blob_frame(n).assign(clip=names).to_csv(index=False))
        for name in names:
            archive.writestr(name, clip.getvalue())
    return fitted(folder / "clips.zip", "clip")


def with_pictures(folder):
    (folder / "my photos").mkdir()
    names = [f"nº {row}.png" for row in range(30)]
    for name in names:
        Image.new("RGB", (123, 45), "red").save(folder / "my photos" / name)
    blob_frame(30).assign(photo=names).to_csv(folder / "my photos" / "photos.csv", index=False)
    return fitted(folder / "my photos" / "photos.csv", "photo")


def fitted(path, column):
    return lalo.Project(lalo.load(path, encoders={column: "none"})).fit()


def test_clips_are_compressed_and_never_pass_the_limit_of_an_import(tmp_path, monkeypatch):
    project = with_clips(tmp_path, 20, seconds=1)
    size = len(label_studio.tasks(project))
    assert size < 20 * 44_100 * 2 / 4 and not label_studio.set_up(project)
    assert b'decoder="none"' in label_studio.configuration(project)
    monkeypatch.setattr(label_studio, "IMPORT_BYTES", size - 1)
    with pytest.raises(lalo.LaloError, match="only 19 of these 20 tasks"):
        label_studio.tasks(project)


def test_a_picture_s_path_starts_above_the_folder_that_is_served(tmp_path):
    project = with_pictures(tmp_path)
    address = json.loads(label_studio.tasks(project))[0]["data"]["image"]
    assert address == "/data/local-files/?d=my%20photos/n%C2%BA%200.png"
    assert f"ROOT={tmp_path}\n" in label_studio.set_up(project)


class Server:
    def __init__(self, folder, env):
        self.port, self.token, self.password = free_port(), *map(secrets.token_hex, (20, 8))
        self.url = f"http://127.0.0.1:{self.port}"
        command = [os.environ["LALO_LABEL_STUDIO"], "start", "--no-browser"]
        command += ["--internal-host", "127.0.0.1", "--port", str(self.port)]
        command += ["--data-dir", str(folder / "server"), "--username", "tester@example.com"]
        command += ["--password", self.password, "--user-token", self.token]
        env = os.environ | QUIET | env | {"LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true"}
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def call(self, path, body=None):
        headers = {"Authorization": f"Token {self.token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{path}", content, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=200) as response:
            return response.read()

    def project(self, configuration, tasks):
        created = self.call("projects", {"title": "queue", "label_config": configuration.decode()})
        number = json.loads(created)["id"]
        imported = json.loads(self.call(f"projects/{number}/import", tasks))
        assert imported["task_count"] == imported["prediction_count"] == len(tasks)
        return number, json.loads(self.call(f"tasks?project={number}&page_size=4"))["tasks"]


@contextmanager
def running(folder, **env):
    server = Server(folder, env)
    try:
        for _ in range(400):
            with suppress(OSError):
                server.call("projects")
                break
            time.sleep(1)
        yield server
    finally:
        server.process.kill()
        server.process.wait()


on_request = pytest.mark.skipif("LALO_LABEL_STUDIO" not in os.environ, reason="it runs on request")


@on_request
def test_the_round_trip_through_a_real_label_studio(run, tasks, tmp_path):
    with running(tmp_path) as server:
        number, listed = server.project(Path("queue.xml").read_bytes(), tasks)
        labels = {}
        for task, name in zip(listed, NAMES, strict=True):
            server.call(f"tasks/{task['id']}/annotations", {"result": chosen(name)})
            labels[task["data"]["lalo_id"]] = name
        for form, name in (("JSON", "all.json"), ("JSON_MIN", "min.json"), ("CSV", "all.csv")):
            Path(name).write_bytes(server.call(f"projects/{number}/export?exportType={form}"))
            assert_comes_back(run, name, labels)


@on_request
def test_a_real_label_studio_shows_pictures_and_clips(tmp_path):
    pictures, clips = (
        with_pictures(tmp_path),
        with_clips(tmp_path, 120, seconds=20),
    )  # 282 MB as WAV
    steps = label_studio.set_up(pictures)
    env = dict(re.findall(r"(LABEL_STUDIO_\w+)=(true|.+)", steps))
    with running(tmp_path, **env) as server, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        page.goto(f"{server.url}/user/login/")
        page.fill("#email", "tester@example.com")
        page.fill("#password", server.password)
        page.click("button[type=submit]")
        for project in (pictures, clips):
            tasks = json.loads(label_studio.tasks(project))
            number, listed = server.project(label_studio.configuration(project), tasks)
            if project is pictures:
                storage = {"project": number, "path": steps.partition("Its path is ")[2]}
                server.call("storages/localfiles/", storage)
            page.goto(f"{server.url}/projects/{number}/data?task={listed[0]['id']}")
            if project is pictures:
                page.wait_for_function("[...document.images].some(i => i.naturalWidth == 123)")
            else:
                page.wait_for_function(
                    "[...document.querySelectorAll('input')].some(i => /^00:00:20/.test(i.value))"
                )
            page.screenshot(path=tmp_path / f"{number}.png")
