"""The stored ``decisions``, ``audit`` and ``answers``, which name rows by id."""

from collections.abc import Iterable

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.project.storage.archive import Document, require
from lalo.review.audit import Audit
from lalo.review.decisions import Action, Decisions, Kind
from lalo.schema.classes import strings


class StoredAction(msgspec.Struct, omit_defaults=True):
    """Plain JSON throughout, since an autosave compares it with what it has stored."""

    kind: Kind
    ids: list[str]
    labels: list[str]
    wrong: list[str] = []
    settles: list[str] = []
    by: list[str] = []
    at: list[str] = []
    ends_audit: bool = False
    audit: Document | None = None
    answers: Document = {}


def _rows(ids: Iterable[str], index: pd.Index) -> NDArray:
    rows = index.get_indexer(pd.Index(ids, dtype=object))
    require((rows >= 0).all())
    return rows


def write_decisions(decisions: Decisions, ids: NDArray) -> Document:
    def stored(step: Action) -> StoredAction:
        return StoredAction(
            step.kind,
            ids[list(step.rows)].tolist(),
            list(step.labels),
            wrong=ids[sorted(step.wrong)].tolist(),
            settles=ids[sorted(step.settles)].tolist(),
            by=list(step.by),
            at=list(step.at),
            ends_audit=step.ends_audit,
            audit=write_audit(step.audit, ids),
            answers=write_answers(step.audit, ids) if step.audit else {},
        )

    log = {"done": list(map(stored, decisions.done)), "undone": list(map(stored, decisions.undone))}
    return msgspec.to_builtins(log, enc_hook=lambda value: value.tolist())


def read_decisions(stored: Document, index: pd.Index) -> Decisions:
    def action(entry: Document) -> Action:
        step = msgspec.convert(entry, StoredAction)
        require(len(step.labels) in (0, len(step.ids)))
        return Action(
            step.kind,
            tuple(_rows(step.ids, index).tolist()),
            tuple(step.labels),
            wrong=frozenset(_rows(step.wrong, index).tolist()),
            settles=frozenset(_rows(step.settles, index).tolist()),
            by=tuple(step.by),
            at=tuple(step.at),
            ends_audit=step.ends_audit,
            audit=read_audit(step.audit, step.answers, index),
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
