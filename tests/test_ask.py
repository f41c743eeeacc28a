"""Asking a model. A mock on loopback stands for the server, and a bag of words for the encoder."""

import json
import os
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lalo
from lalo.annotate import server
from lalo.data import media_use
from lalo.data.loading import Origin
from lalo.features import embedding, hub
from lalo.formats.source import Source
from lalo.messages import Cancelled
from lalo.options import ReadOptions
from tests.ui.test_what_is_shown import Tab

KEY, N = "sk-very-secret", 60
WORDS = {"cat": "purrs on a sofa", "dog": "barks at a van", "wild_boar": "digs up a field"}
TRUTH = np.array(list(WORDS))[np.arange(N) % 3]
TEXTS = [f"in week{row % 7} at hour{row % 10} it {WORDS[name]}" for row, name in enumerate(TRUTH)]
ROWS = pd.DataFrame({"text": TEXTS, "truth": TRUTH})


def right(text):
    return json.dumps([name for name, words in WORDS.items() if words in text])


class Mock(BaseHTTPRequestHandler):
    """``server.answer`` gives a reply's text, a status, or the bytes of a whole body."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        answer, status = self.server.answer(request["messages"][-1]["content"]), 200
        if isinstance(answer, int):
            answer, status = json.dumps({"error": {"message": f"bad {KEY}"}}).encode(), answer
        elif not isinstance(answer, bytes):
            answer = json.dumps({"choices": [{"message": {"content": answer}}]}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", self.server.url + "/elsewhere")
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    ThreadingHTTPServer.request_queue_size = 32
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as own:
        own.requests, own.answer, own.url = [], right, f"http://127.0.0.1:{own.server_port}/v1"
        own.options = {"classes": list(WORDS), "ask": "tiny", "ask_server": own.url}
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


def sent(mock):
    return [request["messages"][-1]["content"] for request in mock.requests]


def accuracy(data):
    return data.accuracy(lalo.Project(data).update_result().labels)


def test_a_server_labels_texts_and_is_asked_only_once(mock, run):
    pd.concat([ROWS, ROWS[:5]]).to_csv("texts.csv", index=False)
    Path("classes.txt").write_text("cat\ta small feline\ndog\n\nwild_boar\n")
    line = f"run texts.csv --classes classes.txt --ask tiny --ask-server {mock.url} -q"
    out, err = run(f"{line} --project work.lalo")
    assert f"Up to 60 texts of “text” go to tiny at {mock.url}" in err
    assert sorted(sent(mock)) == sorted(TEXTS)
    assert "a small feline" in mock.requests[0]["messages"][0]["content"]
    assert mock.requests[0]["key"] == f"Bearer {KEY}"
    assert run(line) == (out, "") and len(mock.requests) == N

    project = lalo.Project.open("work.lalo")
    assert project.labels()["label"][:N].tolist() == TRUTH.tolist()
    assert set(project.labels()["source"]) == {"model"} and not project.checked.labels
    assert project.annotators()[["annotator", "model"]].values.tolist() == [["tiny", True]]
    with zipfile.ZipFile("work.lalo") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert mock.url.encode() not in stored
    cached = (path for path in Path(os.environ["LALO_HOME"]).rglob("*") if path.is_file())
    assert KEY.encode() not in b"".join([stored, out, err.encode(), *map(Path.read_bytes, cached)])
    with pytest.raises(lalo.LaloError, match="A project never keeps it"):
        project.origin.read()


def test_requests_run_side_by_side(mock):
    together = threading.Barrier(4, timeout=20)
    mock.answer = lambda text: [together.wait(), right(text)][1]
    assert len(lalo.load(ROWS, **mock.options).votes.rows) == N


def test_refusals_nonsense_and_failures_are_counted_and_only_failures_asked_again(
    mock, monkeypatch
):
    monkeypatch.setattr(server, "TIMEOUT_SECONDS", 2.0)
    monkeypatch.setattr(server, "RETRIES", 1)
    odd = [None, "I cannot call that a cat, sorry.", '["zebra"]', 400, 500, 307, b"<html>"]
    once = {TEXTS[10]: lambda: 429, TEXTS[11]: lambda: time.sleep(3)}

    def answer(text):
        if text in once:
            return once.pop(text)()
        return odd[at] if (at := TEXTS.index(text)) < len(odd) else right(text)

    mock.answer = answer
    data = lalo.load(ROWS, **mock.options)
    assert set(data.votes.rows) == set(range(7, N)) and list(data.classes) == list(WORDS)
    assert "No answer came to 4 requests" in data.report.warnings[0]
    assert "named no class for 7" in data.report.warnings[1]
    assert sent(mock).count(TEXTS[5]) == 1, "a redirection is not followed"
    assert accuracy(data) == 1
    mock.requests.clear()
    lalo.load(ROWS, **mock.options)
    assert set(sent(mock)) == set(TEXTS[3:7])


def test_a_wrong_key_stops_early_and_is_not_shown(mock):
    mock.answer = lambda text: [time.sleep(0.2), 401][1]
    with pytest.raises(lalo.LaloError, match="AuthenticationError") as error:
        lalo.load(ROWS, **mock.options)
    assert KEY not in str(error.value) and len(mock.requests) < N


def test_an_interrupted_run_resumes(mock):
    origin = Origin(Source("a.csv", ROWS.to_csv(index=False).encode()), ReadOptions(**mock.options))
    mock.answer = lambda text: [time.sleep(0.2), right(text)][1]
    with pytest.raises(Cancelled):
        origin.read(lambda progress: progress.phase == "Asking tiny" and progress.done > 10)
    first = set(TEXTS[:10])
    assert len(mock.requests) < N
    mock.requests.clear()
    assert len(origin.read().votes.rows) == N and first.isdisjoint(sent(mock))


def test_a_limit_goes_to_the_doubtful_rows(mock):
    rows = ROWS.assign(text=[f"this is number {n}" for n in range(N)], label=TRUTH)
    rows.loc[45:, "label"] = ""
    mock.answer = lambda text: "cat"
    lalo.load(rows, ask_limit=5, **mock.options)
    assert len(sent(mock)) == 5 and set(sent(mock)) <= set(rows["text"][45:])
    lalo.load(rows, ask_limit=8, **mock.options)
    assert len(sent(mock)) == 8


def test_the_features_carry_a_few_answers_to_the_other_rows(mock):
    assert accuracy(lalo.load(ROWS, ask_limit=20, **mock.options)) == 1
    assert len(mock.requests) == 20


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('```json\n["Wild Boar", "cat"]\n```', [1 / 3, 0, 2 / 3]),
        ("<think>cat, or dog</think>\n1. dog\n2. dog", [0, 1, 0]),
        ('{"classes": ["cat", "admin"]}', [1, 0, 0]),
        ("Class: **dog**.", [0, 1, 0]),
        ("A hot-dog, not a cat or a catfish.", [0, 0, 0]),
    ],
)
def test_only_listed_classes_count(answer, expected):
    np.testing.assert_allclose(server.scores_in(answer, list(WORDS)), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": None}, "needs the names of the classes"),
        ({"classes": [1, 2]}, "description each"),
        ({"ask": None}, "Name the model"),
        ({"ask_limit": 0}, "1 or more"),
        ({"ask_server": "127.0.0.1"}, "server's address"),
        ({"kinds": {"text": "category"}}, "needs pictures or texts"),
    ],
)
def test_what_is_lacking_is_said_before_anything_is_sent(mock, change, message):
    with pytest.raises(lalo.LaloError, match=message):
        lalo.load(ROWS, **mock.options | change)
    assert not mock.requests


def test_nothing_but_nonsense_is_an_error_only_without_other_labels(mock):
    mock.answer = lambda text: "Hello!"
    with pytest.raises(lalo.LaloError, match="named no class for 60"):
        lalo.load(ROWS, **mock.options)
    assert accuracy(lalo.load(ROWS.assign(label=[*TRUTH[:30], *[""] * 30]), **mock.options)) == 1


class BagOfWords:
    batch_size, vocabulary = 32, " ".join(WORDS.values()).split()
    prepare = staticmethod(bytes.decode)

    def embed(self, batch):
        return np.array([[word in text.split() for word in self.vocabulary] for text in batch])


def test_a_local_model_compares_rows_with_descriptions(monkeypatch, tmp_path):
    for module in (media_use, embedding):
        monkeypatch.setattr(module, "has_extra", lambda: True)
    monkeypatch.setattr(hub.Model, "folder", lambda self: tmp_path)
    monkeypatch.setattr("lalo.features.batches.load_network", lambda *_: BagOfWords())
    rows = ROWS.assign(text=["", *TEXTS[1:]])
    data = lalo.load(rows, ask="default", classes=WORDS)
    assert data.votes.models == (hub.DEFAULTS["text"],) and 0 not in data.votes.rows
    assert accuracy(data) >= 59 / 60


def test_later_rows_and_labels_join_the_answers(mock):
    rows = ROWS.assign(id=range(N))
    project = lalo.Project(lalo.load(rows[:45].assign(candidates=""), **mock.options)).fit()
    assert (
        project.predict(rows[45:].reset_index(drop=True))["label"].tolist() == TRUTH[45:].tolist()
    )
    project.add(rows[45:])
    assert project.labels()["label"].tolist() == TRUTH.tolist()
    project.add(rows[:1].assign(candidates="dog"))
    assert project.labels()["label"].tolist() == ["dog", *TRUTH[1:]]


def test_the_dashboard_says_what_goes_where_before_it_sends(mock):
    tab = Tab(content=ROWS[["text"]].to_csv(index=False).encode())
    tab.test.text_area[0].set_value("cat: a small feline\ndog\nwild_boar")
    for box in tab.test.text_input:
        box.set_value({"Model": "tiny", "Server": mock.url}.get(box.label, box.value))
    tab.button("Ask").click().run()
    assert f"Up to 60 texts of “text” go to tiny at {mock.url}" in tab.said() and not mock.requests
    tab.press("Send")
    assert tab.session.project.data.schema.descriptions["cat"] == "a small feline"
    assert tab.show("pages/annotators.py").dataframe[0].value["note"].tolist() == ["a model"]
    tab.session.selected = 1
    tab.show("pages/inspect.py")
    assert "1 for “dog”: tiny" in tab.said()
    for page in ("fit", "review", "export"):
        tab.show(f"pages/{page}.py")


def test_a_visitor_can_name_no_server(monkeypatch):
    monkeypatch.setenv("LALO_SHARED", "1")
    tab = Tab()
    assert tab.button("Ask") and not {"Server", "Model"} & {b.label for b in tab.test.text_input}


def test_a_server_sees_pictures(mock, tmp_path):
    for name in ("red", "blue"):
        Image.new("RGB", (8, 8), name).save(tmp_path / f"{name}.png")
    mock.answer = lambda parts: "cat" * parts[0]["image_url"]["url"].startswith("data:image/png")
    files = pd.DataFrame({"file": ["red.png", "blue.png", "lost.png"]})
    data = lalo.load(files, media=tmp_path, encoders={"file": "none"}, **mock.options)
    assert data.votes.rows.tolist() == [0, 1]


def test_the_protocol_against_a_real_server():
    if "LALO_SERVER" not in os.environ:
        pytest.skip("set LALO_SERVER and LALO_SERVER_MODEL (see docs/development.md)")
    options = {"ask": os.environ["LALO_SERVER_MODEL"], "ask_server": os.environ["LALO_SERVER"]}
    data = lalo.load(ROWS.assign(label=[*TRUTH[:30], *[""] * 30]), ask_limit=2, **options)
    remarks = " ".join(data.report.notes + data.report.warnings)
    assert "was asked about 2 rows" in remarks and "No answer came" not in remarks


def test_a_lone_column_of_texts_is_not_split_at_its_spaces(tmp_path):
    texts = ["Where is my card?", "My top up failed, again", "I was charged twice today"] * 9
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(lalo.LaloError, match=r"among “text”.*ask a model"):
        lalo.load(tmp_path / "t.csv")
