"""Rows that are to be labelled by a model, prepared as the rows that it was fitted on were."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lalo.data.incoming import Incoming
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.schema.classes import Classes, strings
from lalo.schema.ids import row_ids
from lalo.wording import Remarks, listing


@dataclass(frozen=True, eq=False)
class NewRows:
    """``classes`` begins with the model's. A row of ``candidates`` is empty if it lists none."""

    X: NDArray
    ids: NDArray
    candidates: NDArray
    classes: NDArray


def prepared(new: Incoming, data: Dataset, classes: NDArray, watcher: Watcher | None) -> NewRows:
    files = new.files
    if files is None and new.roles.layout.format == "DataFrame" and data.media is not None:
        files = data.media.files  # it has no place of its own
    X = data.preparation.transform(new.table, new.options, new.remarks, files, watcher)
    index = Classes.in_order(classes, new.options.merge_case)
    spelled = [] if new.candidates is None else new.candidates.classes.names
    names = as_known(spelled, index, new.remarks)
    if unknown := [name for name in names if name not in index]:
        new.remarks.warn(
            f"The model has never seen the candidates {listing(unknown)}, so it scores them 0."
        )
    index.extend(names)
    candidates = np.zeros((len(X), len(index.names)), dtype=bool)
    if new.candidates is not None:
        for name, rows in zip(names, new.candidates.mask.T, strict=True):
            candidates[:, index.position(name)] |= rows
    return NewRows(X, row_ids(new.table, new.roles), candidates, strings(index.names))


def as_known(spelled: list[str], classes: Classes, remarks: Remarks) -> list[str]:
    names = [name if name in classes else classes.lookalike(name) for name in spelled]
    if respelled := [old for old, new in zip(spelled, names, strict=True) if old != new]:
        remarks.warn(
            f"The candidates {listing(respelled)} were taken as the project's classes that differ "
            "only in case or spacing."
        )
    return names
