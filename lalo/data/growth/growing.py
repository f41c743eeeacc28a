"""Take in further files quickly, to show what they would change, and then prepare the features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.data.growth import matching
from lalo.data.growth.cells import files_beside, merged_files, stacked
from lalo.data.growth.labels import merged_labels, with_labels
from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.features.embedding import Embedding, Watcher, Workload
from lalo.features.preparation import Preparation
from lalo.options import ReadOptions
from lalo.schema.classes import strings
from lalo.schema.draft import Draft
from lalo.schema.ids import as_ids
from lalo.wording import Remarks, count, listing, quote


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
        cells = stacked(data, new)
        features = [step.column for step in (*data.preparation.steps, *data.preparation.embeddings)]
        media = data.media.columns if data.media else ()
        files = {ours.name: files_beside(ours, new) for ours in media}
        codes = {
            ours.name: pd.factorize(pd.concat([ours.cells, theirs.cells]))[0]
            for ours in media
            if (theirs := files[ours.name])
        } | cells.codes
        lacking = [name for name in features if name not in codes]
        if (found := matching.by_id(data, new, self.first)) is not None:
            rows, ids = found
        else:
            telling = [codes.pop(name) for name in features if name in codes]
            rows = matching.by_content(telling, [*codes.values()], len(data), self.first, new)
            ids = strings((len(data) + np.cumsum(rows < 0)).astype(str).tolist())
        is_new = rows < 0
        rows[is_new] = len(data) + np.arange(is_new.sum())
        if is_new.any() and lacking:
            raise LaloError(
                f"{quote(ids[is_new.argmax()])} is a new row, and the file lacks its feature "
                f"{listing(lacking)}. Add those columns, or give the table of the new rows too."
            )

        table = cells.merged(rows)
        differs = {name: cells.differs(name, rows) for name in cells.codes}
        columns = []
        for ours in media:
            column, differs[ours.name] = merged_files(ours, files[ours.name], rows)
            columns.append(column)
        labels = merged_labels(data, new, rows)
        if not force:
            matching.refuse_other_answers(labels.replaced, labels.repeated)
            described_by = [differs[name] for name in features if name in differs]
            matching.refuse_other_rows(described_by, ~is_new, ids)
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
