"""The stored ``decisions``, ``audit`` and ``answers``, which name rows by id."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.project.storage.archive import Document
from lalo.project.storage.values import require
from lalo.review.audit import Audit
from lalo.review.decisions import Action, Decisions
from lalo.schema.classes import strings

KINDS = ("label", "rule out", "skip")


def _rows(ids: Iterable[str], index: pd.Index) -> NDArray:
    rows = index.get_indexer(pd.Index(ids, dtype=object))
    require((rows >= 0).all())
    return rows


def _as_lists(stored: Document) -> Document:
    """The decisions are plain JSON, since an autosave compares them with the stored ones."""
    return {
        key: value.tolist() if isinstance(value, np.ndarray) else value
        for key, value in stored.items()
    }


def write_decisions(decisions: Decisions, ids: NDArray) -> Document:
    def action(step: Action) -> Document:
        stored: Document = {
            "kind": step.kind,
            "ids": ids[list(step.rows)].tolist(),
            "labels": list(step.labels),
        }
        if step.wrong:
            stored["wrong"] = ids[sorted(step.wrong)].tolist()
        if step.settles:
            stored["settles"] = ids[sorted(step.settles)].tolist()
        if step.by:
            stored["by"], stored["at"] = list(step.by), list(step.at)
        if step.ends_audit:
            stored["ends_audit"] = True
        if step.audit is not None:
            stored["audit"] = _as_lists(write_audit(step.audit, ids) or {})
            stored["answers"] = write_answers(step.audit, ids)
        return stored

    return {
        "done": list(map(action, decisions.done)),
        "undone": list(map(action, decisions.undone)),
    }


def read_decisions(stored: Document, index: pd.Index) -> Decisions:
    def action(step: Document) -> Action:
        require(step["kind"] in KINDS, len(step["labels"]) in (0, len(step["ids"])))
        return Action(
            step["kind"],
            tuple(_rows(step["ids"], index).tolist()),
            tuple(step["labels"]),
            ends_audit=step.get("ends_audit", False),
            audit=read_audit(step.get("audit"), step.get("answers", {}), index),
            wrong=frozenset(_rows(step.get("wrong", []), index).tolist()),
            by=tuple(step.get("by", ())),
            at=tuple(step.get("at", ())),
            settles=frozenset(_rows(step.get("settles", []), index).tolist()),
        )

    return Decisions(tuple(map(action, stored["done"])), tuple(map(action, stored["undone"])))


def write_audit(audit: Audit | None, ids: NDArray) -> Document | None:
    if audit is None:
        return None
    return {
        "ids": ids[audit.rows],
        "classes": audit.classes.tolist(),
        "labels": audit.labels,
        "scores": audit.scores,
        "decisions_key": audit.pins_key,
    }


def write_answers(audit: Audit | None, ids: NDArray) -> Document:
    """Apart from the audit, because an autosave rewrites only these at each answer."""
    if audit is None:
        return {"ids": [], "labels": []}
    return {"ids": ids[audit.rows[: len(audit.answers)]].tolist(), "labels": list(audit.answers)}


def read_audit(stored: Document | None, answers: Document, index: pd.Index) -> Audit | None:
    if stored is None:
        return None
    audit = Audit(
        rows=_rows(stored["ids"], index),
        labels=np.asarray(stored["labels"]),
        scores=np.asarray(stored["scores"]),
        classes=strings(stored["classes"]),
        pins_key=stored["decisions_key"],
        answers=tuple(answers["labels"]),
    )
    require(
        len(audit.rows) == len(audit.classes[audit.labels]) == len(audit.scores),
        np.array_equal(_rows(answers["ids"], index), audit.rows[: len(audit.answers)]),
    )
    return audit
