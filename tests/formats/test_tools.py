"""Small generated exports in the layout of each tool."""

import csv
import gzip
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lalo.formats import limits
from lalo.formats.source import Source
from lalo.formats.table import Table
from lalo.messages import LaloError, Question, Remarks
from lalo.options import ReadOptions
from lalo.schema.tools import read_export
from lalo.schema.tools.export import answers_from
from lalo.schema.tools.personal import without_personal
from lalo.schema.tools.records import choices_in

BOTH = '["elm", "oak"]'


def delimited(header, *rows, mark=","):
    text = io.StringIO()
    csv.writer(text, delimiter=mark).writerows([header.split(), *rows])
    return Source("export.csv", text.getvalue().encode())


def lines(*records):
    return Source("export.jsonl", "\n".join(map(json.dumps, records)).encode())


def document(*records):
    return Source("export.json", json.dumps(records, indent=1).encode())


def parquet(*records):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(records)), stream)
    return Source("export.parquet", stream.getvalue())


def frame(*records):
    return pd.read_parquet(io.BytesIO(parquet(*records).data))


def read(source, remarks=None, **options):
    options, remarks = ReadOptions(**options), remarks or Remarks()
    return answers_from(read_export(source, options, remarks)[0], options, remarks)


def votes(answers):
    names = [name for name in (answers.item, answers.annotator, answers.label) if name]
    return list(zip(*map(answers.table.text, names), strict=True))


def data(answers):
    return set(answers.table.columns) - {answers.item, answers.annotator, answers.label}


def result(name, kind, value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": {kind: value}}


def task(number, *annotations):
    return {"id": number, "data": {"text": f"leaf {number}"}, "annotations": list(annotations)}


def annotation(who, *results, **more):
    return {"completed_by": who, "result": list(results), **more}


def test_the_three_forms_of_label_studio_agree():
    note = {"from_name": "why", "type": "textarea", "value": {"text": ["torn"]}}
    full = document(
        task(
            1,
            annotation(7, result("tree", "choices", ["oak"]), note),
            annotation({"id": 8}, result("tree", "choices", ["oak", "elm"])),
            annotation(9, result("tree", "choices", ["ash"]), was_cancelled=True),
        ),
        task(2),
    )
    header = "annotation_id annotator id lead_time text tree why"
    rows = [
        [1, 7, 1, 2.5, "leaf 1", "oak", "torn"],
        [2, 8, 1, 3.5, "leaf 1", {"choices": ["oak", "elm"]}, None],
        [None, None, 2, None, "leaf 2", None, None],
    ]
    short = document(*(dict(zip(header.split(), row, strict=True)) for row in rows))
    cells = [[json.dumps(c) if isinstance(c, dict) else c for c in row] for row in rows]
    for source in (full, short, delimited(header, *cells)):
        answers = read(source)
        assert votes(answers) == [("1", "7", "oak"), ("1", "8", BOTH), ("2", "", "")]
        assert (answers.label, data(answers)) == ("tree", {"text"})
    assert read(full).left_out == {"skipped": 1}


def test_several_questions_are_asked_about():
    def both(tree, size):
        return annotation(1, result("tree", "taxonomy", tree), result("size", "choices", [size]))

    source = document(task(1, both([["a"], ["a", "oak"]], "big")), task(2, both([["b"]], "small")))
    for options in ({}, {"votes_label": "colour"}):
        with pytest.raises(Question) as asked:
            read(source, **options)
        assert asked.value.option == "votes_label"
        assert list(asked.value.choices) == ["tree", "size"]
        assert "small" in asked.value.choices["size"]
    answers = read(source, votes_label="tree")
    assert votes(answers) == [("1", "1", "a > oak"), ("2", "1", "b")]
    assert data(answers) == {"text"}


def test_with_one_annotator_a_repeated_column_is_the_question():
    rows = [[n, 1, n, f"leaf {n}", ["oak", "elm"][n % 2], "NS"[n // 3]] for n in range(6)]
    header = "annotation_id annotator id text tree"
    records = [dict(zip(header.split(), row, strict=False)) for row in rows]
    assert read(document(*records)).label == "tree"
    with pytest.raises(Question):
        read(delimited(header + " site", *rows))
    assert data(read(delimited(header + " site", *rows), votes_label="tree")) == {"text", "site"}


@pytest.mark.parametrize("annotators", [1, 3])
def test_a_data_field_is_not_taken_for_label_studio_s_answers(annotators):
    rows = [[1, who, n, ["oak", "elm"][n % 2]] for n in range(6) for who in range(annotators)]
    header = "annotation_id annotator id tree"
    with pytest.raises(Question, match="data field in place of an answer"):
        read(delimited(header, *rows))
    assert read(delimited(header, *rows), votes_label="tree").label == "tree"
    assert read(delimited(f"{header} _data_tree", *([*row, "ash"] for row in rows))).label == "tree"


def test_a_data_field_is_no_answer_to_a_task_that_nobody_did():
    rows = [[1, 7, 1, "oak"], [2, 8, 1, "elm"], [None, None, 2, "ash"]]
    keys = ["annotation_id", "annotator", "id", "tree"]
    answers = read(document(*(dict(zip(keys, row, strict=True)) for row in rows)))
    assert votes(answers)[2] == ("2", "", "")


def test_tasks_are_not_pooled_by_a_data_field_named_id():
    rows = [[n, 1, n // 2, f"the leaf {n}", ["oak", "elm"][n % 2]] for n in range(6)]
    with pytest.raises(LaloError, match="another “text” on line 3"):
        read(delimited("annotation_id annotator id text tree", *rows))


BATCH = delimited(
    "HITId WorkerId AssignmentStatus WorkTimeInSeconds Input.url Answer.tree Answer.q2 "
    "Approve Reject",
    ["h1", "a", "Approved", 5, "1.jpg", "oak", "{}"],
    ["h1", "b", "Submitted", 6, "1.jpg", "oak|elm", "this one was hard"],
    ["h1", "c", "Submitted", 6, "1.jpg", "ash", "I liked the task", "", "too quick"],
    ["h2", "a", "Rejected", 7, "2.jpg", "ash", "{}"],
    ["h1", "d", "Approved", 7, "1.jpg", "", "no picture was shown"],
)


def test_mturk_with_short_lines_and_rejected_work():
    answers = read(BATCH)
    assert votes(answers) == [("h1", "a", "oak"), ("h1", "b", BOTH), ("h2", "", "")]
    assert answers.left_out == {"rejected": 2, "empty": 1}
    assert data(answers) == {"url"}
    assert answers.table.place(2) == "line 5"


def test_only_the_two_unfilled_columns_may_be_missing():
    with pytest.raises(LaloError, match="Ragged row: line 7"):
        read(Source("cut.csv", BATCH.data + b"h3,a,Approved,5,3.jpg,oak\r\n"))


def test_options_overrule_and_may_use_the_long_names():
    answers = read(BATCH, votes_id="Input.url", votes_annotator="WorkTimeInSeconds")
    assert votes(answers)[0] == ("1.jpg", "5", "oak")
    assert answers.keys == ("HITId",)
    assert data(read(BATCH, truth="Input.url", votes_label="Answer.tree")) == {"Input.url"}
    with pytest.raises(LaloError, match="no column “photo”"):
        read(BATCH, votes_id="photo")


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Answer.t.oak Answer.t.elm", ["true", "false"], ["True", "True"]),
        ("Answer.oak.on Answer.elm.on", ["true", "false"], ["true", "true"]),
        (
            "Answer.taskAnswers",
            ['[{"t": {"oak": true, "elm": false}}]'],
            ['[{"t": {"oak": true, "elm": true}}]'],
        ),
        (
            "Answer.taskAnswers",
            ['[{"t": {"labels": ["oak"]}, "feedback": "ok"}]'],
            ['[{"t": {"labels": ["oak", "elm"]}, "feedback": "good"}]'],
        ),
    ],
)
def test_mturk_forms(header, first, second):
    source = delimited(f"HITId WorkerId {header}", ["h", "a", *first], ["h", "b", *second])
    assert votes(read(source)) == [("h", "a", "oak"), ("h", "b", BOTH)]


def test_crowdflower():
    answers = read(
        delimited(
            "_unit_id _golden _tainted _trust _worker_id _city "
            "tree city tree_gold tree_gold_reason",
            [1, "true", "false", 0.9, 5, "Ayr", "oak", "Rome", "oak", "lobes"],
            [1, "true", "false", 0.8, 6, "Ely", "oak\nelm", "Rome", "oak", "lobes"],
            [2, "true", "true", 0.1, 7, "Rye", "ash", "Oslo", "oak\nelm", ""],
        )
    )
    assert votes(answers) == [("1", "5", "oak"), ("1", "6", BOTH), ("2", "", "")]
    assert data(answers) == {"city", "tree_gold"}
    assert list(answers.table.text("tree_gold")) == ["oak", "oak", ""]
    assert answers.left_out == {"tainted": 1}


def test_crowdflower_without_its_underscores():
    header = "unit_id channel trust worker_id city tree text"
    rows = [[1, "web", 0.9, 5, "Ayr", "oak", "leaf"], [1, "app", 0.8, 6, "Ely", "elm", "leaf"]]
    answers = read(delimited(header, *rows))
    assert votes(answers) == [("1", "5", "oak"), ("1", "6", "elm")]
    assert data(answers) == {"text"}


def test_a_table_in_any_format():
    columns = {"columns": ["HITId", "Answer.tree"], "data": [["h", "oak"]]}
    assert votes(read(Source("a.json", json.dumps(columns).encode()))) == [("h", "oak")]


def test_toloka_groups_equal_inputs():
    answers = read(
        delimited(
            "INPUT:text OUTPUT:tree GOLDEN:tree HINT:text ASSIGNMENT:worker_id ASSIGNMENT:status",
            ["a leaf", "oak", "oak", "", "a", "APPROVED"],
            ["a twig", "elm", "", "", "a", "SUBMITTED"],
            [""] * 6,
            ["a leaf", "ash", "oak", "", "b", "REJECTED"],
            ["a leaf", "elm", "oak", "", "c", "APPROVED"],
            mark="\t",
        )
    )
    assert votes(answers) == [
        ("item 1", "a", "oak"),
        ("item 2", "a", "elm"),
        ("item 1", "c", "elm"),
    ]
    assert data(answers) == {"text", "gold"}
    assert answers.left_out == {"rejected": 1}


def test_zooniverse():
    def line(user, value, workflow=1):
        drawn = {"task": "T1", "value": [{"x": 1, "y": 2, "tool_label": "bud"}]}
        asked = {"task": "T0", "task_label": "Which tree?", "value": value}
        tasks = [{"task": "T2", "value": [asked, drawn]}]
        subject = {"70": {"retired": {"id": 3}, "Filename": "1.jpg"}}
        return [1, user, workflow, json.dumps(tasks), json.dumps(subject), 70]

    header = "classification_id user_name workflow_id annotations subject_data subject_ids"
    rows = [line("a", "oak"), line("b", [{"choice": "oak", "answers": {}}, {"choice": "elm"}])]
    answers = read(delimited(header, *rows))
    assert votes(answers) == [("70", "a", "oak"), ("70", "b", BOTH)]
    assert data(answers) == {"Filename"}
    with pytest.raises(Question) as asked:
        read(delimited(header, *rows, line("a", "yes", 2), line("b", "no", 2)))
    assert list(asked.value.choices) == ["workflow 1 T0", "workflow 2 T0"]
    assert "Which tree?" in asked.value.choices["workflow 1 T0"]


def test_zooniverse_asks_which_wording_is_meant():
    def line(user, wording, value):
        return [1, user, json.dumps([{"task": "T0", "task_label": wording, "value": value}]), 70]

    header = "classification_id user_name annotations subject_ids"
    rows = [line("a", "Sharp?", "yes"), line("b", "Sharp?", "no")]
    rows += [line("c", "Which tree?", "oak"), line("d", "Which  tree?", "elm")]
    for options in ({}, {"votes_label": "T0"}):
        with pytest.raises(Question, match="“Which tree") as asked:
            read(delimited(header, *rows), **options)
    _, trees, both = asked.value.choices
    for order in (rows, rows[2:] + rows[:2]):
        chosen = read(delimited(header, *order), votes_label=trees)
        assert votes(chosen) == [("70", "c", "oak"), ("70", "d", "elm")]
    assert len(votes(read(delimited(header, *rows), votes_label=both))) == 4


def test_toloka_s_group_of_checkboxes():
    ticks = [{"oak": True}, {"oak": True, "elm": True, "ash": False}]
    rows = [["leaf", json.dumps(cell), who] for who, cell in zip("ab", ticks, strict=True)]
    answers = read(delimited("INPUT:text OUTPUT:tree ASSIGNMENT:worker_id", *rows, mark="\t"))
    assert [vote[2] for vote in votes(answers)] == ["oak", BOTH]


@pytest.mark.parametrize(
    ("header", "third"),
    [
        ("HIT Id,Worker Id,Assignment Status,answer.tree", "Rejected"),
        ("hitid,hashed_worker_id,assignmentstatus,ANSWER.tree", "Rejected"),
        ("_Unit_ID,_Worker_Id,_Tainted,tree", "true"),
        ("assignment:task_id,Assignment:Worker ID,assignment:status,output:tree", "REJECTED"),
        ("ID,Annotator,Was Cancelled,tree,Annotation ID,Lead Time", "true"),
    ],
)
def test_other_spellings_of_a_tool_s_names(header, third):
    more = ",1" * (header.count(",") - 3)
    rows = [f"h,a,,oak{more}", f"h,b,,elm{more}", f"h,c,{third},ash{more}"]
    answers = read(Source("export.csv", "\n".join([header, *rows]).encode()))
    assert votes(answers) == [("h", "a", "oak"), ("h", "b", "elm")]


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"answers": [{"answerContent": {"tree": "oak"}, "workerId": "a"}]}, "SageMaker"),
        ({"datasetObjectId": "0", "annotations": [{"annotationData": {}}]}, "SageMaker"),
        ({"annotation": "oak", "annotation_agent": "a", "multi_label": False}, "Argilla's legacy"),
    ],
)
def test_exports_that_are_not_read_are_named(record, name):
    for write in (lines, document):
        with pytest.raises(LaloError, match=f"export of {name}"):
            read(write(record))


JUDGMENTS = pd.DataFrame(
    {"_unit_id": [1, 1], "_worker_id": [5, 6], "_ip": "192.0.2.7", "_city": ["Ayr", "Ely"]}
    | {"tree": ["дуб", "=вяз"], "city": 'Rome,\r"old"'}
)


def workbook(table):
    stream = io.BytesIO()
    table.to_excel(stream, index=False, sheet_name="report")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("r.csv", JUDGMENTS.to_csv(index=False).encode(), {}),
        ("r.csv", b"A title\n\n" + JUDGMENTS.to_csv(index=False).encode(), {}),
        ("r.csv.gz", gzip.compress(JUDGMENTS.to_csv(index=False).encode("utf-16")), {}),
        (
            "r.csv",
            b"A title\n" + JUDGMENTS.to_csv(index=False, sep=";").encode("cp1251"),
            {"encoding": "cp1251", "separator": ";", "header_row": 2},
        ),
        ("r.jsonl", JUDGMENTS.to_json(orient="records", lines=True).encode(), {}),
        ("r.parquet", JUDGMENTS.to_parquet(), {}),
        ("r.xlsx", workbook(JUDGMENTS.replace("=вяз", "вяз")), {"sheet": "report"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stored_export_lacks_the_workers_places_and_reads_the_same(name, content, options):
    source = Source(name, content)
    stored = without_personal(source, ReadOptions(**options))
    text = stored.data.replace(b"\0", b"")
    assert b"_worker_id" in text and b"192.0.2.7" not in text and b"Ayr" not in text
    before, after = read(source, **options), read(stored, **options)
    assert votes(after) == votes(before)
    assert list(after.table.text("city")) == list(before.table.text("city"))
    assert without_personal(stored, ReadOptions(**options)) is stored


def test_what_is_used_or_is_the_user_s_own_stays_stored():
    source = Source("r.csv", JUDGMENTS.to_csv(index=False).encode())
    stored = without_personal(source, ReadOptions(votes_annotator="_city"))
    assert b"Ayr" in stored.data and b"192.0.2.7" not in stored.data
    for other in (delimited("id city ip label", [1, "Ayr", 7, "oak"]), Source("a.zip", b"PK\3\4")):
        assert without_personal(other, ReadOptions()) is other


def test_zooniverse_and_label_studio_are_stored_without_personal_details():
    tasks = json.dumps([{"task": "T0", "value": "oak"}])
    header = "classification_id user_name user_ip metadata annotations subject_ids"
    user = {"id": 1, "email": "a@example.org", "last_name": 'O"Secret'}
    for source in (
        delimited(header, [1, "a", "Secret", '{"user_agent": "Secret"}', tasks, 70]),
        document(task(1, annotation(user, result("tree", "choices", ["oak"])))),
    ):
        stored = without_personal(source, ReadOptions())
        assert b"Secret" not in stored.data and votes(read(stored)) == votes(read(source))


USERS, VALUES, STATES = ["a", "b", "c"], ["oak", "elm", "ash"], ["submitted"] * 2 + ["discarded"]
RESPONSES = [
    {"user_id": user, "value": value, "status": status}
    for user, value, status in zip(USERS, VALUES, STATES, strict=True)
]
ARGILLA = {
    "2, nested": {"id": "r", "fields": {"text": "leaf"}, "responses": {"tree": RESPONSES}},
    "2, flattened": {
        "id": "r",
        "status": "completed",
        "text": "leaf",
        "tree.responses": VALUES,
        "tree.responses.users": USERS,
        "tree.responses.status": STATES,
        "tree.suggestion": "oak",
    },
    "1, nested": {
        "external_id": "r",
        "fields": {"text": "leaf"},
        "responses": [r | {"values": {"tree": {"value": r["value"]}}} for r in RESPONSES],
    },
    "1, flattened": {
        "text": "leaf",
        "tree": RESPONSES,
        "tree-suggestion": "oak",
        "tree-suggestion-metadata": {"score": 0.5},
        "external_id": "r",
        "metadata": "{}",
    },
}


@pytest.mark.parametrize("write", [lines, document, parquet, frame])
@pytest.mark.parametrize("form", ARGILLA)
def test_argilla(form, write):
    answers = read(write(ARGILLA[form]))
    assert votes(answers) == [("r", "a", "oak"), ("r", "b", "elm")]
    assert (data(answers), answers.left_out) == ({"text"}, {"discarded": 1})


def test_argilla_s_to_json_marks_drafts_only_by_the_record_s_status():
    def record(name, status, n):
        responses = [{"value": "oak", "user_id": user} for user in USERS[:n]]
        return {"id": name, "fields": {}, "status": status, "responses": {"tree": responses}}

    done, drafted = record("r", "completed", 2), record("s", "pending", 2)
    for more, n_warnings in (([], 0), ([record("t", "pending", 1)], 1)):
        remarks = Remarks()
        answers = read(document(done, drafted, *more), remarks)
        assert votes(answers)[:3] == [("r", "a", "oak"), ("r", "b", "oak"), ("s", "", "")]
        assert (answers.left_out, len(remarks.warnings)) == ({"unfinished": 2}, n_warnings)


def test_argilla_keeps_repeats_without_users():
    source = lines({"id": 1, "t.responses": ["oak", "oak"]}, {"id": 2, "t.responses": None})
    assert votes(read(source)) == [("1", "oak"), ("1", "oak"), ("2", "")]


def prodigy(session, answer, **more):
    return {"text": "leaf", "_input_hash": -4, "_session_id": session, "answer": answer, **more}


def test_prodigy_choices():
    options = [{"id": 0, "text": "oak"}, {"id": 1, "text": "elm"}]
    verdicts = {"a": ("accept", [0]), "b": ("accept", [0, 1]), "c": ("ignore", [1])}
    verdicts["d"] = "reject", [1]
    answers = read(
        lines(*(prodigy(s, v, accept=a, options=options) for s, (v, a) in verdicts.items()))
    )
    assert votes(answers) == [("-4", "a", "oak"), ("-4", "b", BOTH)]
    assert (data(answers), answers.left_out) == ({"text"}, {"skipped": 1, "rejected": 1})


def test_prodigy_without_hashes_groups_equal_inputs():
    first = {"text": "leaf", "_view_id": "choice", "answer": "accept", "accept": ["oak"]}
    source = lines(first, first | {"text": "twig"}, first | {"accept": ["elm"]})
    assert votes(read(source)) == [("item 1", "oak"), ("item 2", "oak"), ("item 1", "elm")]


def test_prodigy_rejecting_a_label_is_an_answer():
    picture = "data:image/png;base64," + "A" * 700_000
    source = lines(*(prodigy(s, s, label="OAK", image=picture) for s in ("accept", "reject")))
    assert [vote[2] for vote in votes(read(source))] == ["accept", "reject"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lines(prodigy("a", "accept", spans=[{"start": 0}])), "no answer that chooses a class"),
        (lines(prodigy("a", "ignore")), "All the work"),
        (Source("cut.json", b'[{"data": {"x'), "Not valid JSON"),
        (pd.DataFrame(), "no data rows"),
        (document(task(1), {"id": 2}), "record 2 has another shape"),
        (delimited("HITId Answer.taskAnswers", ["h", "[{"]), "line 2 is not a form's JSON"),
        (delimited("HITId Answer.t", ["h", "oak"], ["", "elm"]), "empty on line 3"),
    ],
)
def test_bad_exports_are_named(source, message):
    with pytest.raises(LaloError, match=message):
        read(source)


@pytest.mark.parametrize(
    "pack",
    [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode("utf-8-sig"))],
)
def test_encodings_and_compression(pack):
    assert votes(read(Source("batch.csv", pack(BATCH.data.decode())))) == votes(read(BATCH))


def test_answers_count_against_the_limit_of_rows(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "rows", 5)
    with pytest.raises(LaloError, match="limit of 5 rows"):
        read(lines(*[ARGILLA["2, flattened"]] * 2))


@pytest.mark.parametrize(
    "source",
    [
        delimited("id annotator label", [1, "é", "oak"]),
        delimited("_unit_id _golden tree tree:confidence", [1, "false", "oak", 1]),
        delimited("INPUT:text OUTPUT:tree CONFIDENCE:tree", ["leaf", "oak", "90%"]),
        lines({"data": {"x": 1}, "annotations": ["oak", "elm"]}),
        lines({"fields": 3, "responses": ["oak"]}),
        document([1, 2], [3, 4]),
        parquet({"data": 1, "annotations": ["oak"]}),
        pd.DataFrame({0: [1], "answer": ["oak"]}),
    ],
)
def test_other_files_are_left_alone(source):
    assert isinstance(read_export(source, ReadOptions(), Remarks())[0], Table)


@pytest.mark.parametrize(
    ("cell", "classes"),
    [
        ('{"choices": ["elm", "oak"]}', ["elm", "oak"]),
        ('[{"taxonomy": [["tree", "oak"], ["bush"]]}]', ["tree > oak", "bush"]),
        ('[{"task": "T0", "value": [{"choice": "elm", "answers": {}}]}]', None),
        ('{"choices": [1.0]}', ["1.0"]),
        ('[{"from_name": "t", "value": {"choices": ["elm"]}}]', None),
        ('[{"task": "T0", "value": "elm"}, {"task": "T1", "value": "big"}]', None),
        ('{"oak": 2, "elm": 1}', None),
        ('["oak", "elm"]', None),
        ("{oak, elm}", None),
    ],
)
def test_choices_in(cell, classes):
    assert choices_in(cell) == classes


KEYS = st.sampled_from(["choices", "choice", "taxonomy", "task", "value", "from_name", "option"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(JSON)
def test_any_json_gives_names_or_nothing(value):
    classes = choices_in(json.dumps(value))
    assert classes is None or all(isinstance(name, str) for name in classes)
