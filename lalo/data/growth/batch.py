"""A further file, perhaps with a file of votes, and how it is to be read."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from lalo.data.growth.growing import Growth
from lalo.data.rows import Rows, content_of, rows_of
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.formats.inputs import Input, name_of, opened
from lalo.formats.names import matching
from lalo.formats.source import Source
from lalo.options import ABOUT_VOTES, ReadOptions, how_to_set
from lalo.schema.arrays.matrices import as_table, is_matrix
from lalo.schema.arrays.recognise import Recogniser
from lalo.schema.candidates import Candidates
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.fillers import ONLY_EMPTY, may_be_fillers
from lalo.wording import listing

ABOUT_LABELS = ("no_answer", "label_separator", "merge_case", "against", "repeated_votes")


@dataclass(frozen=True, eq=False)
class Batch:
    """``options`` are the fields of ``ReadOptions`` that the user gave."""

    source: Source | pd.DataFrame
    votes: Source | pd.DataFrame | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Input, votes: Input | None, options: dict[str, Any]) -> "Batch":
        return cls(opened(source), None if votes is None else opened(votes), options)

    def read(self, data: Dataset, used: ReadOptions) -> list[tuple[str, Rows]]:
        """Each file with its name, a table of rows before the answers about them."""
        if self.votes is None:
            return [(name_of(self.source), _read_as_before(self.source, data, used, self.options))]
        own = {name: value for name, value in self.options.items() if name not in ABOUT_VOTES}
        theirs = {n: v for n, v in self.options.items() if n in (*ABOUT_VOTES, *ABOUT_LABELS)}
        parts = [
            (name_of(self.source), _read_as_before(self.source, data, used, own)),
            (name_of(self.votes), _read_as_before(self.votes, data, used, theirs)),
        ]
        if all(new.candidates is None or new.candidates.votes is None for _, new in parts):
            raise LaloError(
                f"{name_of(self.votes)}: No votes were found. Set {how_to_set('votes_id')} and "
                f"{how_to_set('votes_label')}."
            )
        return sorted(parts, key=lambda part: part[1].is_answers)

    def growth(self, data: Dataset, used: ReadOptions, force: bool = False) -> Growth:
        """``used`` are the options that ``data`` was read with."""
        order = self.options.get("ordered") or used.ordered or True
        growth = Growth(data, data, order=order)
        for name, new in self.read(data, used):
            growth = growth.taking(new, name, force)
        return growth


def _read_as_before(
    source: Source | pd.DataFrame, data: Dataset, used: ReadOptions, given: dict[str, Any]
) -> Rows:
    """The options that the project ``used`` carry over, unless the file plainly needs none."""
    no_answer = used.no_answer or data.schema.no_answer
    about_labels = ReadOptions(
        merge_case=data.schema.merge_case,
        no_answer=no_answer or (ONLY_EMPTY if may_be_fillers(data.classes) else None),
        against=data.schema.against,
        label_separator=used.label_separator,
        numbers=used.numbers,
    )
    about_table = replace(about_labels, separator=used.separator, header_row=used.header_row)
    about_bytes = replace(about_table, encoding=used.encoding)
    names = [column.name for column in data.schema.columns]
    for options in (about_labels, about_table):
        if options == about_bytes:
            break
        with suppress(LaloError):
            new = _read(source, data, replace(options, **given))
            is_unicode = (new.draft.layout.encoding or "utf").startswith("utf")
            is_familiar = any(matching(name, new.table.columns) for name in names)
            if is_familiar and (is_unicode or used.encoding is None):
                return new
    return _read(source, data, replace(about_bytes, **given))


def _read(source: Source | pd.DataFrame, data: Dataset, options: ReadOptions) -> Rows:
    draft = Draft(options, data.schema, data.classes[data.candidates.any(axis=0)].tolist())
    with draft.explaining(name_of(source)):
        options.check()
        content = content_of(source, draft)
        if not isinstance(content, dict):
            return rows_of(content, draft)
        if list(data.preparation.kinds.values()) != ["vector"]:
            return rows_of(as_table(content), draft)
        return _rows_of_matrix(content, data, draft)


def _rows_of_matrix(variables: dict[str, Any], data: Dataset, draft: Draft) -> Rows:
    """The features are the matrix that is as wide as the project's, whatever its name."""
    (step,), options = data.preparation.steps, draft.options
    width = step.state["width"]
    chosen = [name for name, role in options.roles.items() if role == "feature"]
    fitting = [n for n, v in variables.items() if is_matrix(v) and width in v.shape]
    names = matching(chosen[0], fitting) if chosen else fitting
    if len(names) != 1:
        raise LaloError(
            f"One matrix with {width} features is needed, and this file has "
            f"{listing(names) or 'none'}. Name it with --role NAME=feature."
        )
    table = as_table({step.column: variables[names[0]]}, width)
    if len(fitting) == 1 or options.candidates:
        tested = {n: v for n, v in variables.items() if n == names[0] or n not in fitting}
        options = replace(options, roles=options.roles | {names[0]: "feature"})
        found = Recogniser(tested, draft, options, draft.remarks).recognise()
        # A matrix with one class to a row is the new rows' truth, which must not label them.
        is_truth = found and not options.candidates and found.mask.sum(axis=1).max() == 1
        if found is not None and len(found.mask) == len(table) and not is_truth:
            table = replace(table, columns=found.table.columns | table.columns)
            return Rows(table, Candidates(found.mask, Classes.in_order(found.classes)), draft)
    draft.begin((), ReadOptions())
    return Rows(table, None, draft)
