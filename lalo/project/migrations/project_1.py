"""Turn a project of format 1 into format 3. Only plain values go in and come out.

Format 1 kept what the reader decided as sentences. They are fixed, as those files are, so this
is the one place that reads wording.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

Document = dict[str, Any]

WHY = {
    "": "default",
    "your choice": "chosen",
    "its name": "name",
    "empty": "empty",
    "nearly empty": "nearly-empty",
    "its name suggests an id": "id-name",
    "it numbers the rows": "row-numbers",
    "every row has its own value": "unique",
    "its values hardly ever repeat": "rarely-repeats",
    "its name suggests the answer": "answer-name",
    "its name suggests labels": "labels-name",
    "its lists of labels": "lists",
    "its name and its lists of labels": "named-lists",
    "a list spread over several cells": "spilled-list",
    "0/1 for one class": "class-marks",
    "votes for one class": "class-votes",
    "numbered guesses": "guesses",
    "the same labels as other columns": "shared-labels",
    "the only labels in the file": "only-labels",
    "it marks a class, as a true label would": "marks-a-class",
    "it names one of the row's candidates, as a true label would": "names-a-candidate",
    "it is the truth under other names": "recoded-truth",
    "one row of numbers per row": "matrix",
    "one class to a row, among the candidates": "inside-candidates",
    "multi-label truth": "multi-label",
    "names the classes": "class-names",
    "the file's own splits": "splits",
    "the file's test part": "test-part",
    "not needed": "unused",
}
FORMS = {
    "one cell": "cell",
    "one 0/1 column per class": "marks",
    "one guess per column": "guesses",
    "votes, listed in one cell": "listed-votes",
    "votes, counted in one column per class": "counted-votes",
    r"votes of .* annotators?, one to a column": "annotator-columns",
    r"[\d,]+ votes?: .*": "vote-table",
    "": "matrix",
}
MARKS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "line break": "\n"}
SHAPE = re.compile(r"scalar|[\d,]+( × [\d,]+)*")
VOTE_TABLE = re.compile(
    r"([\d,]+) votes?: id in “(.*)”, label in “(.*?)”, (?:annotators unnamed|annotator in “(.*)”)"
)
GAPS = re.compile(r"Empty candidates in ([\d,]+) rows? \(first on (.*)\): any class")
# Later formats word these from the data, and do not store them.
DERIVED = (
    "Empty candidates in",
    "Every row has a single candidate",
    "The truth is known for",
    "The truth is outside the candidates",
)


def content(manifest: Document) -> Document:
    """The stored values by key, with the model under the key that it has had since."""
    stored = manifest["content"]
    return {"model" if key == "result" else key: value for key, value in stored.items()}


def decode(value: Any, read: Callable[[str], Any]) -> Any:
    """A value is JSON, or an object with a ``type``. Records become plain dictionaries."""
    if isinstance(value, list):
        return [decode(item, read) for item in value]
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "tuple":
            return decode(value["items"], read)
        case "map":
            return {key: decode(item, read) for key, item in value["items"]}
        case "bytes" | "array" | "text":
            return read(value["member"])
        case "strings":
            return np.array(json.loads(read(value["member"])), dtype=object)
        case "numbers":
            return decode(value["values"], read)
        case "csr":
            data, indices, indptr = decode(value["parts"], read)
            return {"shape": value["shape"], "data": data, "indices": indices, "indptr": indptr}
    return {name: decode(item, read) for name, item in value["fields"].items()}


def migrate(old: Document) -> Document:
    """An autosave keeps its audit's ``answers`` apart from the audit."""
    audit, inputs = old.get("audit"), [] if old["origin"] is None else [_input(old["origin"])]
    given = {key: own["options"][key] for own in inputs for key in ("no_answer", "merge_case")}
    answers = old.get("answers", audit["answers"]) if audit else []
    return old | {
        "inputs": inputs,
        "schema": _schema(old["data"]) | given,
        "data": _data(old["data"]),
        **old["decisions"],
        "answers": list(enumerate(answers)),
        "model": old.get("model") and _model(old["model"]),
    }


def _input(origin: Document) -> Document:
    def file(source: Document | None) -> Document | None:
        return source and {"name": source["name"], "content": source["data"]}

    return {
        "file": file(origin["source"]),
        "votes": file(origin["votes"]),
        "options": origin["options"] | {"merge_case": origin["options"]["merge_case"] or None},
        "generate": origin["noise"],
    }


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def _column(old: Document, kinds: dict[str, str]) -> Document:
    """An array's shape stood in place of its kind."""
    shape = None
    if SHAPE.fullmatch(old["kind"]):
        shape = [_number(size) for size in re.findall(r"[\d,]+", old["kind"])]
    why = "mask" if old["reason"].startswith("0/1, ") else WHY[old["reason"]]
    kind = kinds.get(old["name"], "")
    return {"name": old["name"], "role": old["role"], "why": why, "kind": kind, "shape": shape}


def _schema(data: Document) -> Document:
    report = data["report"]
    decided, steps = report["decided"], data["preparation"]["steps"]
    kinds = {step["column"]: step["kind"] for step in steps}
    candidates, header = decided.get("candidates", ""), decided.get("header")
    generated = re.fullmatch(r"generated \((.*)\)", candidates)
    gaps = next(filter(None, map(GAPS.match, report["warnings"])), None)
    decimals = [step["state"].get("decimal") for step in steps]
    marks = {key: MARKS.get(value, value) for key, value in decided.items()}
    layout = decided | {
        "separator": marks.get("separator"),
        "header_row": header and (0 if header == "none" else int(header.split()[-1])),
        "sheets": report["sheets"],
    }
    return {
        "layout": layout,
        "columns": [_column(column, kinds) for column in report["columns"]],
        "form": next(
            (form for text, form in FORMS.items() if re.fullmatch(text, candidates)), None
        ),
        "vote_table": _vote_table(candidates, decided.get("vote counts")),
        "gaps": gaps and {"rows": _number(gaps[1]), "first": gaps[2]},
        "label_separator": marks.get("label separator"),
        "generated": generated and generated[1],
        "decimal": "," if "decimal mark" in decided else next(filter(None, decimals), None),
        "date_order": decided.get("date order"),
    }


def _vote_table(sentence: str, quoted_count: str | None) -> Document | None:
    if (found := VOTE_TABLE.fullmatch(sentence)) is None:
        return None
    names = dict(zip(("id", "label", "annotator"), found.groups()[1:], strict=True))
    return {"lines": _number(found[1]), **names, "count": quoted_count and quoted_count[1:-1]}


def _data(old: Document) -> Document:
    remarks = {
        key: [text for text in old["report"][key] if not text.startswith(DERIVED)]
        for key in ("notes", "warnings")
    }
    return old | {"remarks": remarks}


def _model(result: Document) -> Document:
    solution, settings = result["solution"], result["settings"]
    history, predictor = solution["history"], solution["predictor"]
    support = history["support"]
    pattern = {
        "shape": [len(support["indptr"]) - 1, support["n_classes"]],
        "indices": support["cols"],
        "indptr": support["indptr"],
    }
    # Only the path after the decisions was kept, if there were any.
    decided = {"decided": bool(result["pins_key"])}
    frames = [own | decided | {"P": pattern | {"data": own["values"]}} for own in history["frames"]]
    steps = [step | decided for step in history["steps"]]
    kernel = predictor | {"points": predictor["centres"], "weights": predictor["coef"]}
    return (solution | result) | {
        "method": "paper" if settings["preset"] == "paper" else "recipe",
        "P": pattern | {"data": solution["values"]},
        "predictor": kernel | predictor["axes"],
        "may_leave": settings["allow_outside"],
        "trace": history | {"steps": steps, "frames": frames},
    }
