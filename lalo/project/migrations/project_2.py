"""Turn a project of format 2 into format 3. Only plain values go in and come out."""

from typing import Any

Document = dict[str, Any]


def migrate(old: Document) -> Document:
    """Format 2 named rows by their ids, and format 3 by their positions."""
    row_of = {id: row for row, id in enumerate(old["data"]["ids"])}
    log = {
        key: [_action(step, row_of) for step in old["decisions"][key]] for key in ("done", "undone")
    }
    return old | {
        "inputs": list(map(_input, old["inputs"])),
        "schema": _case_undecided(old["schema"]) | {"layout": old["schema"]},
        "data": _data(old["data"], old["schema"]),
        **log,
        "audit": _audit(old, row_of),
        "answers": list(enumerate(old["answers"]["labels"])),
        "model": old.get("model") and _model(old["model"]),
    }


def _input(old: Document) -> Document:
    options = old["options"]
    pairs = {key: dict(options[key]) for key in ("roles", "kinds", "encoders") if key in options}
    return old | {"options": _case_undecided(options) | pairs}


def _case_undecided(old: Document) -> Document:
    """Not to merge was the default, and nobody's choice."""
    return {key: value for key, value in old.items() if key != "merge_case" or value}


def _data(old: Document, schema: Document) -> Document:
    """Format 2 kept a workbook's cells twice. Now ids and groups are as shown, the rest values."""
    naming = [column["name"] for column in schema["columns"] if column["role"] in ("id", "group")]
    columns = {}
    for column in old["table"]["columns"]:
        is_shown = column["name"] in naming and column.get("shown") is not None
        columns[column["name"]] = column["shown" if is_shown else "values"]
    holdout = old.get("holdout")
    return old | {
        "X": old["features"],
        "truth": old.get("truth"),
        "table": old["table"] | {"columns": columns},
        "preparation": old | {"steps": old["encoders"]},
        "folds": [(fold["train"], fold["test"]) for fold in old.get("folds", ())],
        "holdout": holdout and (holdout["features"], holdout["truth"]),
        "remarks": old,
    }


def _action(old: Document, row_of: dict[str, int]) -> Document:
    rows = {key: [row_of[id] for id in old.get(key, ())] for key in ("ids", "wrong", "settles")}
    return old | rows | {"rows": rows["ids"], "audit": _audit(old, row_of)}


def _audit(holder: Document, row_of: dict[str, int]) -> Document | None:
    if (old := holder.get("audit")) is None:
        return None
    ids, answers = list(old["ids"]), holder["answers"]
    if ids[: len(answers["labels"])] != answers["ids"]:
        raise ValueError("the answers belong to other rows")
    rows = [row_of[id] for id in ids]
    said = list(enumerate(answers["labels"]))
    return old | {"rows": rows, "pins_key": old["decisions_key"], "said": said}


def _model(old: Document) -> Document:
    """Format 2 did not name the method, and kept the scaling with the predictor."""
    scorer, P, decided = old["scorer"], old["distributions"], bool(old["decisions_key"])
    by_steps = "paper" if old["settings"]["preset"] == "paper" else "recipe"
    return (old | old["run"]) | {
        "method": "crowd" if old["run"]["solver"] == "annotators" else by_steps,
        "P": P,
        "unpinned": old["undecided"],
        "pins_key": old["decisions_key"],
        "scaling": scorer | {"kind": scorer["scaling"]},
        "predictor": scorer,
        "may_leave": old["settings"].get("allow_outside", False),
        "trace": {
            "steps": [{"decided": decided} | step for step in old.get("steps", ())],
            "frames": [_frame({"decided": decided} | own, old) for own in old.get("frames", ())],
            "stride": old.get("stride", 1),
        },
    }


def _frame(old: Document, model: Document) -> Document:
    pattern = model["distributions" if old["decided"] else "undecided"]
    return old | {"P": pattern | {"data": old["data"]}}
