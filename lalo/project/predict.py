"""Label new rows with a project's model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lalo.data.new_rows import NewRows, read_new_rows
from lalo.errors import LaloError
from lalo.io.inputs import Input, opened
from lalo.io.layout import Layout
from lalo.io.options import ReadOptions
from lalo.project.tables import label_columns, with_id
from lalo.project.work import Work, fitted
from lalo.wording import Remarks


@dataclass(frozen=True, eq=False)
class Prediction:
    table: pd.DataFrame
    layout: Layout
    remarks: Remarks


def predict(work: Work, source: Input, options: dict[str, Any]) -> Prediction:
    """The export's columns for the rows of ``source``, each inside its candidates if it has any."""
    result, new = fitted(work), _read(work, source, options)
    labelling = result.label_new(new.X, new.candidates)
    columns = label_columns(labelling, new.classes, new.candidates, np.arange(len(new.X)))
    if not result.settings.allow_outside:
        del columns["outside"]
    return Prediction(with_id(new.schema.id_name, new.ids, columns), new.schema.layout, new.remarks)


def _read(work: Work, source: Input, given: dict[str, Any]) -> NewRows:
    """The project's reading options carry over, unless the file plainly needs none of them."""
    source, classes = opened(source), fitted(work).classes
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
            new = read_new_rows(source, work.data, classes, replace(options, **given))
            is_unicode = (new.schema.layout.encoding or "utf").startswith("utf")
            if is_unicode or used.encoding is None:
                return new
    return read_new_rows(source, work.data, classes, replace(about_bytes, **given))
