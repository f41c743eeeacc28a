"""Turn a project of format 2 into format 3. Only plain values go in and come out."""

from typing import Any

Document = dict[str, Any]

LAYOUT = ("format", "encoding", "separator", "header_row", "sheet", "sheets")


def migrate(old: Document) -> Document:
    schema = old["schema"] | {"layout": {key: old["schema"][key] for key in LAYOUT}}
    model = old.get("model") and _model(old["model"])
    return old | {"schema": schema, "data": _data(old["data"], schema), "model": model}


def _model(old: Document) -> Document:
    """Format 2 did not name the method, and kept the scaling with the predictor."""
    scorer, decided = old["scorer"], {"decided": bool(old["decisions_key"])}
    by_steps = "paper" if old["settings"]["preset"] == "paper" else "recipe"
    return old | {
        "method": "crowd" if old["run"]["solver"] == "annotators" else by_steps,
        "scaling": scorer | {"kind": scorer["scaling"]},
        "predictor": scorer,
        "run": old["run"] | {"may_leave": old["settings"].get("allow_outside", False)},
        "steps": [decided | step for step in old.get("steps", ())],
        "frames": [decided | frame for frame in old.get("frames", ())],
        "stride": old.get("stride", 1),
    }


def _data(old: Document, schema: Document) -> Document:
    """Format 2 kept a workbook's cells twice. Now ids and groups are as shown, the rest values."""
    naming = [column["name"] for column in schema["columns"] if column["role"] in ("id", "group")]
    columns = [
        column | {"values": column["shown"]}
        if column["name"] in naming and column.get("shown") is not None
        else column
        for column in old["table"]["columns"]
    ]
    # These keys were optional.
    absent: dict[str, Any] = {"embeddings": [], "copies": [], "folds": []}
    absent |= dict.fromkeys(("truth", "votes", "images", "holdout"))
    return absent | old | {"table": old["table"] | {"columns": columns}}
