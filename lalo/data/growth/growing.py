"""Read further files, show quickly what they would change, and then prepare the features."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.growth import cells
from lalo.data.growth.labels import merged_labels, with_labels
from lalo.data.rows import Rows, content_of, rows_of
from lalo.dataset import Dataset
from lalo.features.embedding import Embedding, Watcher, Workload
from lalo.features.preparation import Preparation
from lalo.formats.inputs import Input, name_of, opened
from lalo.formats.names import matching
from lalo.formats.source import Source
from lalo.messages import LaloError, Remarks, count, listing, quote
from lalo.options import ABOUT_VOTES, ReadOptions, how_to_set
from lalo.schema.arrays.matrices import as_table, is_matrix
from lalo.schema.arrays.recognise import Recogniser
from lalo.schema.candidates import Candidates
from lalo.schema.classes import Classes, strings
from lalo.schema.draft import Draft
from lalo.schema.fillers import ONLY_EMPTY, may_be_fillers
from lalo.schema.ids import as_ids

ABOUT_LABELS = ("no_answer", "label_separator", "merge_case", "against", "repeated_votes")


@dataclass(frozen=True, eq=False)
class Growth:
    """``data`` is ``before`` with the files taken in so far, but its X is not prepared yet.

    Old rows keep their positions. ``edited`` are those with other cells. Only rows from ``first``
    on are matched, and ``order`` is the user's list of ordered classes, if there is one.
    """

    before: Dataset
    data: Dataset
    first: int = 0
    order: bool | Sequence[str] = True
    edited: frozenset[int] = frozenset()
    added_votes: int = 0
    replaced: int = 0
    relisted: int = 0
    remarks: Remarks = field(default_factory=Remarks)
    options: ReadOptions = field(default_factory=ReadOptions)  # the latest file's

    @property
    def new_rows(self) -> int:
        return len(self.data) - len(self.before)

    @property
    def changes_nothing(self) -> bool:
        return not any((self.new_rows, self.edited, self.added_votes, self.replaced, self.relisted))

    def summary(self) -> list[str]:
        """What is new or other, a sentence for each kind."""
        before, data = self.before, self.data
        if self.changes_nothing:
            return ["The project already has all of this."]
        known = set(before.classes[before.candidates.any(axis=0)])
        classes = [name for name in data.classes[data.candidates.any(axis=0)] if name not in known]
        people, on_old = set(), 0.0
        if data.votes is not None:
            people = set(data.votes.names)
            on_old = data.votes.weights[data.votes.rows < len(before)].sum()
        if before.votes is not None:
            people -= set(before.votes.names)
            on_old -= before.votes.weights.sum()
        edited = listing(before.ids[sorted(self.edited)], 3)
        votes, times = count(self.added_votes, "new vote"), count(self.replaced, "time")
        if on_old >= 1:
            votes += f", {on_old:,.0f} of them for old rows"
        facts = {
            f"{count(self.new_rows, 'new row')}.": self.new_rows,
            f"{votes}.": self.added_votes,
            f"{count(len(classes), 'new class')}: {listing(classes)}.": classes,
            f"{count(len(people), 'new annotator')}: {listing(sorted(people), 3)}.": people,
            f"An annotator's earlier answer is replaced {times}.": self.replaced,
            f"Other candidates for {count(self.relisted, 'old row')}.": self.relisted,
            f"Other cells in {count(len(self.edited), 'old row')}: {edited}.": self.edited,
        }
        return [sentence for sentence, applies in facts.items() if applies]

    def taking(self, new: Rows, name: str, force: bool = False) -> "Growth":
        with Draft().explaining(name):
            grown = self._taking(new, force)
        self.remarks.include(new.draft.remarks, name)
        return grown

    def _taking(self, new: Rows, force: bool) -> "Growth":
        data, schema = self.data, self.data.schema
        if schema.generated is not None:
            raise LaloError("The project's candidates are generated, so it cannot take other rows.")
        both = cells.stacked(data, new)
        features = [step.column for step in (*data.preparation.steps, *data.preparation.embeddings)]
        media = data.media.columns if data.media else ()
        files = {ours.name: cells.files_beside(ours, new) for ours in media}
        codes = {
            ours.name: pd.factorize(pd.concat([ours.cells, theirs.cells]))[0]
            for ours in media
            if (theirs := files[ours.name])
        } | both.codes
        lacking = [name for name in features if name not in codes]
        if (found := cells.by_id(data, new, self.first)) is not None:
            rows, ids = found
        else:
            telling = [codes.pop(name) for name in features if name in codes]
            rows = cells.by_content(telling, [*codes.values()], len(data), self.first, new)
            ids = strings((len(data) + np.cumsum(rows < 0)).astype(str).tolist())
        is_new = rows < 0
        rows[is_new] = len(data) + np.arange(is_new.sum())
        if is_new.any() and lacking:
            raise LaloError(
                f"{quote(ids[is_new.argmax()])} is a new row, and the file lacks its feature "
                f"{listing(lacking)}. Add those columns, or give the table of the new rows too."
            )

        table = both.merged(rows)
        differs = {name: both.differs(name, rows) for name in both.codes}
        columns = []
        for ours in media:
            column, differs[ours.name] = cells.merged_files(ours, files[ours.name], rows)
            columns.append(column)
        labels = merged_labels(data, new, rows)
        if not force:
            cells.refuse_other_answers(labels.replaced, labels.repeated)
            described_by = [differs[name] for name in features if name in differs]
            cells.refuse_other_rows(described_by, ~is_new, ids)
        own = [*schema.named("candidates"), *schema.named("annotator")]  # counted as labels
        edited = {int(row) for name in differs if name not in own for row in rows[differs[name]]}
        if schema.id_name in table.columns and not self.first:
            ids = np.where(is_new, as_ids(table.text(schema.id_name))[rows], ids)
            if "" in ids[is_new] or not set(ids[is_new]).isdisjoint(data.ids):
                raise LaloError(f"Each new row needs an id of its own in {quote(schema.id_name)}.")
        grown = replace(
            data,
            X=np.empty((len(table), 0)),
            ids=np.concatenate([data.ids, ids[is_new]]),
            table=table,
            media=data.media and replace(data.media, columns=tuple(columns)),
        )
        return replace(
            self,
            data=with_labels(grown, labels, self.order),
            edited=self.edited | {row for row in edited if row < len(self.before)},
            added_votes=self.added_votes + labels.added,
            replaced=self.replaced + labels.replaced,
            relisted=self.relisted + labels.relisted,
            options=new.draft.options,
        )

    def _to_encode(self) -> NDArray:
        return np.array([*sorted(self.edited), *range(len(self.before), len(self.data))], dtype=int)

    def _embeddings(self) -> list[Embedding]:
        rows, data = self._to_encode(), self.data
        table, media = data.table.take(rows), data.media and data.media.take(rows)
        steps = data.preparation.embeddings if rows.size else ()
        return [Embedding(step, table, media, self.remarks, self.options) for step in steps]

    def jobs(self) -> list[Workload]:
        """What ``finish`` would download and encode."""
        return [job for embedding in self._embeddings() if (job := embedding.job())]

    def finish(self, watcher: Watcher | None = None) -> Dataset:
        """The features are learned from all rows again. A pretrained model sees only the new."""
        before, data, rows = self.before, self.data, self._to_encode()
        if self.changes_nothing:
            return before
        X, preparation = before.X, before.preparation
        if rows.size:
            options = ReadOptions(decimal=data.schema.decimal, date_order=data.schema.date_order)
            kinds = {step.column: step.kind for step in preparation.steps}
            preparation, X = Preparation.fit_transform(data.table, kinds, options, Remarks())
        if rows.size and (steps := list(before.preparation.embeddings)):
            room = (0, self.new_rows), (0, 0)
            blocks = [np.pad(block, room) for block in before.preparation.embedded_in(before.X)]
            for embedding, block in zip(self._embeddings(), blocks, strict=True):
                block[rows] = embedding.run(watcher or Watcher())
            preparation, X = preparation.with_embeddings(X, steps, blocks)
        note = "Added later: " + " ".join(self.summary())
        remarks = replace(data.remarks, notes=[*data.remarks.notes, note])
        data = replace(data, X=X, preparation=preparation, remarks=remarks, folds=(), holdout=None)
        images = None if self.new_rows else data.images
        return replace(data, images=images)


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
