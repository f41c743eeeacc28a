"""The library's single calls: from a DataFrame to its labels, and a comparison of methods."""

import json
import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.loading import load
from lalo.dataset import Dataset
from lalo.evaluation import comparison
from lalo.evaluation.tables import failures
from lalo.formats.frames import read_frame
from lalo.formats.inputs import Input
from lalo.formats.table import cell_text
from lalo.messages import LaloError, LaloWarning, listing
from lalo.options import ReadOptions
from lalo.progress import Bar
from lalo.project.project import Project
from lalo.project.tables import ExportOptions, labels_table
from lalo.schema.schema import Form
from lalo.settings import Settings
from lalo.workers import Workers

LABEL_COLUMNS = ("label", "runner_up", "model_prefers", "majority_vote")
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")  # as Python would write it


def compare(
    data: Dataset | Project | Input,
    methods: Mapping[str, Any] | Sequence[str] = (),
    repeats: int = 10,
    test_size: float = 0.5,
    jobs: int | None = 1,
) -> pd.DataFrame:
    """Each ``method``'s accuracy on the ``train`` and ``test`` rows of each ``repeat``.

    ``methods`` maps your names to those of ``lalo compare --methods``, or to scikit-learn
    estimators whose ``fit`` takes a 0/1 matrix of candidates. One that fails warns, and has NaN.
    """
    data = data if isinstance(data, Dataset | Project) else load(data)
    project = data if isinstance(data, Project) else Project(data)
    rows = comparison.compared(project.data, project.settings.left_out)
    rule = project.settings.group_rule
    given = methods or comparison.methods_for(rows)
    given = given if isinstance(given, Mapping) else {name: name for name in given}
    own = {n: comparison.known_method(m) if isinstance(m, str) else m for n, m in given.items()}
    cells = comparison.plan_cells(rows, ["table"], own, repeats, test_size=test_size)
    with Bar() as bar:
        outcomes = comparison.run_cells(rows, cells, Workers(jobs), bar, None, rule, own)
    for failure in failures(outcomes):
        warnings.warn(failure, LaloWarning, stacklevel=2)
    first = {"train": np.nan, "test": np.nan}
    return pd.DataFrame(
        {"method": c.method, "repeat": c.repeat} | first | o.scores for c, o in outcomes.items()
    )


def disambiguate(source: Input, *, votes: Input | None = None, **options: Any) -> pd.DataFrame:
    """One label for each row of a DataFrame or a file.

    For a DataFrame the result has the frame's index, and ids and labels in the frame's own types.
    A list of answers gives one row for each item, under the index of the item's first line.

    Parameters
    ----------
    source, votes : path or DataFrame
    **options
        Those of ``lalo.load``, of ``Settings.of`` and of ``Project.labels``.
    """
    reading, settings, export = (
        {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}
        for kind in (ReadOptions, Settings, ExportOptions)
    )
    if options:
        raise LaloError(f"There is no option {listing(options)}. See help(lalo.disambiguate).")
    chosen, shown = Settings.of(**settings), ExportOptions(**export)
    project = Project(load(source, votes=votes, **reading), chosen).fit()
    data, table = project.data, labels_table(project, shown)
    for message in (*data.report.warnings, *project.latest_result().remarks(data)):
        warnings.warn(message, LaloWarning, stacklevel=2)

    frames = [_columns(frame) for frame in (votes, source) if isinstance(frame, pd.DataFrame)]
    if frames:
        holders = _holders(data, frames)
        for name in table.columns.intersection(LABEL_COLUMNS):
            table[name] = _own_labels(table[name], data, holders)
    if isinstance(source, pd.DataFrame) and (rows := _positions(source, data)) is not None:
        own = frames[-1]
        if not data.schema.named("id"):
            table[table.columns[0]] = np.arange(1, len(table) + 1)
        elif data.id_name in own:
            table[table.columns[0]] = own[data.id_name].array[rows]
        for name in data.table.columns if shown.keep_columns else ():
            kept = f"{name}_input" if f"{name}_input" in table else name
            if name in own and kept in table.columns[1:]:
                table[kept] = own[name].array[rows]
        table.index = source.index[rows]
    return table


def _columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """With the index, and under the names that the reader gives them."""
    levels = {
        name or "index": frame.index.get_level_values(at)
        for at, name in enumerate(frame.index.names)
    }
    return {cell_text(name): pd.Series(cells) for name, cells in (*levels.items(), *frame.items())}


def _positions(frame: pd.DataFrame, data: Dataset) -> NDArray | None:
    """Where each of the data's rows first stands in the frame. None if some come from the votes."""
    table = read_frame(frame)
    if data.schema.named("id") and data.id_name in table.columns:
        ids = table.text(data.id_name).drop_duplicates()
        found = pd.Index(ids).get_indexer(data.ids)
        return ids.index.to_numpy()[found] if (found >= 0).all() else None
    is_own = data.schema.join is None or len(frame) == len(data)
    return data.table.lines - 1 if is_own else None


def _holders(data: Dataset, frames: list[dict[str, pd.Series]]) -> list[pd.Series]:
    """The frames' own columns that name classes, with one name to a cell."""

    def columns(*names: str) -> list[pd.Series]:
        return [frame[name] for name in names for frame in frames if name in frame]

    schema = data.schema
    answers = columns(*schema.named("candidates"), *schema.named("annotator"))
    if schema.form in (Form.MARKS, Form.COUNTED_VOTES):  # their cells count, and their names label
        answers = [pd.Series([cells.name for cells in answers], dtype=object)]
    if schema.vote_table:
        answers += columns(schema.vote_table.label)
    return [cells.explode().dropna() for cells in answers + columns(*schema.named("truth"))]


def _own_labels(names: pd.Series, data: Dataset, holders: list[pd.Series]) -> pd.Series:
    """Labels as the columns that hold them have them: numbers, booleans, categories or text."""
    given = names.mask(names == "")
    found = (value for cells in holders for value in cells.tolist())
    distinct = dict.fromkeys(v for v in found if isinstance(v, Hashable) and not isinstance(v, str))
    if typed := {cell_text(v): v for v in distinct if cell_text(v) in data.classes}:
        # A class may stand only inside a text such as 3|7.
        typed = {name: json.loads(name) for name in data.classes if NUMBER.fullmatch(name)} | typed
    if typed and given.dropna().isin(typed).all():
        given = pd.Series(map(typed.get, names), dtype=object)
        given = given.convert_dtypes() if given.hasnans else given.infer_objects()
    for cells in holders:
        if cells.dtype == "category" and given.dropna().isin(cells.cat.categories).all():
            return given.astype(cells.dtype)
    return given
