"""What a project shows through the public interface.

``tests/fixtures/v1/make.py`` recorded these observations with release 0.1.0, and the tests make
them again. If the way to ask changes, change it here: the recorded answers stay as they are.
"""

import hashlib
from dataclasses import asdict

import numpy as np

ALL_COLUMNS = {"distributions": True, "keep_columns": True, "details": True}


def checksum(array):
    """The shape and the values, whichever numeric type holds them."""
    if array is None:
        return None
    values = np.ascontiguousarray(array, dtype="<f8")
    return {"shape": list(values.shape), "sha256": hashlib.sha256(values).hexdigest()[:16]}


def rows(data):
    """What reading a file gives, apart from the floats of the features."""
    votes = data.votes
    return {
        "name": data.name,
        "id_name": data.id_name,
        "ids": " ".join(data.ids),
        "classes": list(data.classes),
        "candidates": checksum(data.candidates),
        "truth": checksum(data.truth),
        "votes": votes
        and {
            "names": list(votes.names),
            "entries": checksum([votes.rows, votes.classes, votes.weights, votes.annotators]),
        },
        "folds": [[checksum(part) for part in fold] for fold in data.folds],
        "holdout": data.holdout and [checksum(part) for part in data.holdout],
    }


def report(data):
    return {
        "decided": dict(data.report.decided),
        "columns": [[c.name, c.role, c.kind, c.reason] for c in data.report.columns],
        "notes": list(data.report.notes),
        "warnings": list(data.report.warnings),
        "sheets": list(data.report.sheets),
    }


def actions(project, steps):
    return [
        {"kind": s.kind, "ids": list(project.data.ids[list(s.rows)]), "labels": list(s.labels)}
        for s in steps
    ]


def audit(project):
    if project.audit is None:
        return None
    return {
        "order": " ".join(project.data.ids[project.audit.rows]),
        "answers": list(project.audit.answers),
        "right": project.audit.right.tolist(),
    }


def facts(project):
    """Ask before ``tables``, which may refit."""
    return {
        "rows": rows(project.data),
        "X": checksum(project.data.X),
        "images": checksum(project.data.images),
        "report": report(project.data),
        "settings": asdict(project.settings),
        "target": project.target,
        "has_origin": project.origin is not None,
        "has_result": project.result is not None,
        "is_current": project.is_current,
        "done": actions(project, project.decisions.done),
        "undone": actions(project, project.decisions.undone),
        "audit": audit(project),
        "next_audit_id": project.next_audit_id(),
        "audit_is_stale": project.audit_is_stale,
    }


def tables(project, new_rows):
    return {
        "export": project.labels(**ALL_COLUMNS),
        "queue": project.queue(),
        "predicted": project.predict(new_rows),
    }
