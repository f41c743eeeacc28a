"""Tasks for Label Studio, and its export on the way back.

The last test drives a real Label Studio, if LALO_LABEL_STUDIO names its program.
"""

import json
import os
import secrets
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

import lalo
from tests.helpers import blob_frame, csv_rows, free_port
from tests.project.test_adding import answers

NAMES = ["007", "Möwe <b> & co", "US$ price", "fox"]
QUIET = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
QUIET |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}


@pytest.fixture
def tasks(run):
    lines = answers(30).replace(dict(zip(["cat", "dog", "eel"], NAMES, strict=False)))
    lines.assign(id=lines["id"].str[1:].str.zfill(3), worker=lines["worker"].str[1:]).to_csv(
        "votes.csv", index=False
    )
    run("run votes.csv --project p.lalo --format label-studio --queue queue.json -o labels.csv")
    return json.loads(Path("queue.json").read_bytes())


def chosen(label):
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
    assert {c.get("alias", c.get("value")) for c in view.iter("Choice")} == set(NAMES)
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


@contextmanager
def label_studio(program, folder):
    port, token = free_port(), secrets.token_hex(20)
    command = [
        program,
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--data-dir", str(folder), "--username", "tester@example.com"]
    command += ["--password", secrets.token_hex(8), "--user-token", token]
    env = os.environ | QUIET | {"LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/{path}", content, headers)
        with direct.open(request, timeout=60) as response:
            return response.read()

    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log)
    try:
        for _ in range(300):
            with suppress(OSError):
                call("projects")
                break
            time.sleep(1)
        yield call
    finally:
        server.kill()
        server.wait()


@pytest.mark.skipif("LALO_LABEL_STUDIO" not in os.environ, reason="it runs on request")
def test_the_round_trip_through_a_real_label_studio(run, tasks, tmp_path):
    with label_studio(os.environ["LALO_LABEL_STUDIO"], tmp_path) as call:
        config = Path("queue.xml").read_text(encoding="utf-8")
        number = json.loads(call("projects", {"title": "queue", "label_config": config}))["id"]
        imported = json.loads(call(f"projects/{number}/import", tasks))
        assert imported["task_count"] == imported["prediction_count"] == len(tasks)
        listed, labels = json.loads(call(f"tasks?project={number}"))["tasks"], {}
        for task, name in zip(listed, NAMES, strict=False):
            call(f"tasks/{task['id']}/annotations", {"result": chosen(name)})
            labels[task["data"]["lalo_id"]] = name
        for form, name in (("JSON", "all.json"), ("JSON_MIN", "min.json"), ("CSV", "all.csv")):
            Path(name).write_bytes(call(f"projects/{number}/export?exportType={form}"))
            assert_comes_back(run, name, labels)
