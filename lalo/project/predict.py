"""Label new rows with a project's model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lalo.data.new_rows import NewRows, read_new_rows
from lalo.encoders.embedding import Watcher
from lalo.errors import LaloError
from lalo.io.inputs import Input, opened
from lalo.io.layout import Layout
from lalo.io.options import ReadOptions
from lalo.models.result import STRONG_RIVAL, Result
from lalo.project.tables import SHARE_DIGITS, ExportOptions, add_column, label_columns, with_id
from lalo.project.work import Work, fitted
from lalo.schema.classes import names_of
from lalo.schema.groups import group_numbers
from lalo.wording import Remarks


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


def predict(
    work: Work,
    source: Input,
    options: dict[str, Any],
    export: ExportOptions | None = None,
    watcher: Watcher | None = None,
) -> Prediction:
    """The export's columns for the rows of ``source``, each inside its candidates if it has any."""
    if not work.data.X.shape[1]:
        raise LaloError(
            "This project has no features, so it has no model for new rows. Run the new votes "
            "together with the old ones."
        )
    result, source, export = fitted(work), opened(source), export or ExportOptions()
    new = _read(work, source, options, watcher)
    labelling = result.label_new(new.X, new.candidates, group_numbers(new.table, new.schema))
    columns = label_columns(labelling, new.classes, new.candidates, np.arange(len(new.X)))
    by_model = columns["source"] == "model"
    columns["label"][(columns["confidence"] < export.min_confidence) & by_model] = ""
    if not result.settings.allow_outside:
        del columns["outside"]
    if export.details:
        columns["tied"] = labelling.tied & by_model
        columns["model_prefers"] = names_of(new.classes, _preferred(result, new, labelling.labels))
    if export.distributions:
        P = labelling.P.toarray().round(SHARE_DIGITS)
        columns |= {f"p_{name}": P[:, column] for column, name in enumerate(new.classes)}
    if export.keep_columns:
        for name, values in new.table.columns.items():
            if name not in new.schema.named("id") and not sparse.issparse(values):
                add_column(columns, name, new.table.as_shown(name))
    return Prediction(with_id(new.schema.id_name, new.ids, columns), new.schema.layout, new.remarks)


def _preferred(result: Result, new: NewRows, labels: NDArray) -> NDArray:
    """As ``Result.preferred``. A row that lists no candidates has no class outside them."""
    scores = np.pad(result.scores(new.X), ((0, 0), (0, len(new.classes) - len(result.classes))))
    best = scores.max(axis=1, where=new.candidates, initial=-np.inf)
    trained = np.isin(np.arange(len(new.classes)), result.P.indices)
    outside = np.where(trained & ~new.candidates, scores, -np.inf)
    rival = outside.argmax(axis=1)
    strong = new.candidates.any(axis=1) & (outside.max(axis=1) > best + STRONG_RIVAL)
    return np.where(strong & (rival != labels), rival, -1)


def _read(work: Work, source: Input, given: dict[str, Any], watcher: Watcher | None) -> NewRows:
    """The project's reading options carry over, unless the file plainly needs none of them."""
    classes = fitted(work).classes
    used = work.origin.options if work.origin else ReadOptions()
    about_labels = ReadOptions(
        merge_case=used.merge_case, no_answer=used.no_answer, label_separator=used.label_separator
    )
    about_table = replace(about_labels, separator=used.separator, header_row=used.header_row)
    about_bytes = replace(about_table, encoding=used.encoding)
    for options in (about_labels, about_table):
        if options == about_bytes:
            break
        with suppress(LaloError):
            new = read_new_rows(source, work.data, classes, replace(options, **given), watcher)
            is_unicode = (new.schema.layout.encoding or "utf").startswith("utf")
            if is_unicode or used.encoding is None:
                return new
    return read_new_rows(source, work.data, classes, replace(about_bytes, **given), watcher)
