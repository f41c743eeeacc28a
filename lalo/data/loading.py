"""The one way in for the dashboard, the CLI and the library, and what it takes to read again."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from lalo.annotate.asking import asked, descriptions_in, job_of
from lalo.data.assembly import assemble
from lalo.data.beside import rows_beside
from lalo.data.generate import Noise, with_generated
from lalo.data.growth.growing import Batch
from lalo.data.rows import content_of, rows_of, with_any_candidates
from lalo.data.structure import in_order
from lalo.dataset import Dataset
from lalo.features.embedding import Embedding, Watcher, Workload
from lalo.features.encoders import FittedColumn
from lalo.features.media.files import Files
from lalo.formats.frames import is_reindexed
from lalo.formats.inputs import Input, name_of, opened
from lalo.formats.source import Source
from lalo.messages import Remarks
from lalo.options import NOT_GROUPED, ReadOptions, as_docstring
from lalo.progress import Bar, Callback
from lalo.schema.draft import Draft
from lalo.schema.taxonomy import Taxonomy


@dataclass(frozen=True, eq=False)
class Unencoded:
    """A file that has been read. So far nothing was downloaded, and no model has run."""

    data: Dataset
    options: ReadOptions

    def jobs(self) -> list[Workload]:
        """What ``finish`` would download, encode and send. What the cache holds is not listed."""
        jobs = [embedding.job() for embedding in self._embeddings(Remarks())]
        jobs += [job_of(self.data, self.options)] if self.options.ask else []
        return [job for job in dict.fromkeys(jobs) if job]

    def finish(self, watcher: Watcher | None = None) -> Dataset:
        remarks, watcher = deepcopy(self.data.remarks), watcher or Watcher()
        data = replace(self.data, remarks=remarks)
        if embeddings := self._embeddings(remarks):
            blocks = [embedding.run(watcher) for embedding in embeddings]
            steps = [embedding.step for embedding in embeddings]
            preparation, X = data.preparation.with_embeddings(data.X, steps, blocks)
            if X.shape[1] > sum(block.shape[1] for block in (data.X, *blocks)):
                remarks.note("The narrower features are repeated, to count as much as the widest.")
            data = replace(data, X=X, preparation=preparation)
        return asked(data, self.options, watcher) if self.options.ask else data

    def _embeddings(self, remarks: Remarks) -> list[Embedding]:
        uses = [use for use in self.data.schema.media if use.model is not None]
        steps = [FittedColumn(use.column, use.kind, {"model": use.model}) for use in uses]
        return [
            Embedding(step, self.data.table, self.data.media, remarks, self.options)
            for step in steps
        ]


def load(source: Input, *, votes: Input | None = None, **options: Any) -> Dataset:
    """Read a file or a DataFrame. What was decided is in the result's ``report``.

    Raises ``LaloError`` if the data cannot be read, or could be read in more than one way.

    Parameters
    ----------
    source : path, list of paths, or DataFrame
        CSV or TSV (also gzipped), xlsx, Parquet, JSON Lines, ARFF, npz or MATLAB. It has one row
        to a line, or one answer to a line, or is the export of a labelling tool. Several files,
        or a folder, are each an annotator's.
    votes : path, list of paths, or DataFrame, optional
        Crowd answers about the rows of ``source``, which then needs no features.
    ordered : bool or list, default=False
        Whether the classes have an order: that of the numbers in their names, or the one listed.
    """
    reading = ReadOptions(**options)
    with Bar() as bar:
        return Unencoded(read_unencoded(source, reading, votes), reading).finish(Watcher(bar))


load.__doc__ = (load.__doc__ or "").rstrip() + as_docstring(skip="ordered")


def read_unencoded(
    source: Input,
    options: ReadOptions,
    votes: Input | None = None,
    files: Files | None = None,
    generating: bool = False,
) -> Dataset:
    """The data without the features that pretrained models are still to give.

    For ``generating`` candidates, a file needs no labels but its truth.
    """
    source, draft = opened(source), Draft(options)
    with draft.explaining(name_of(source)):
        options.check()
        draft.files = files
        if options.taxonomy is not None:
            draft.decide(taxonomy=Taxonomy.read(options.taxonomy))
        if options.classes is not None:
            draft.decide(descriptions=(descriptions := descriptions_in(options.classes)))
            draft.classes = list(descriptions)
        content = content_of(source, draft)
        if votes is None:
            rows = rows_of(content, draft)
        else:
            rows = rows_beside(content, name_of(source), opened(votes), draft)
        data = in_order(assemble(with_any_candidates(rows, generating)), options.ordered)
    return replace(data, name=name_of(source), is_reindexed=is_reindexed(source, len(data)))


@dataclass(frozen=True, eq=False)
class Origin:
    """``files`` are the media of a reopened project, which no longer lie beside ``source``.

    ``batches`` were added later, and are added again.
    """

    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    votes: Source | None = None
    noise: Noise | None = None
    files: Files | None = None
    batches: tuple[Batch, ...] = ()

    def read(self, callback: Callback | None = None) -> Dataset:
        return self.prepare().finish(Watcher(callback))

    def prepare(self) -> Unencoded:
        """The quick part of ``read``, after which one can ask what the rest would take."""
        generating = self.noise is not None
        data = read_unencoded(self.source, self.options, self.votes, self.files, generating)
        for batch in self.batches:
            # It was accepted once, so nothing about it is asked again.
            settled = {"repeated_votes": batch.options.get("repeated_votes") or "same"}
            batch = replace(batch, options=batch.options | settled)
            data = batch.growth(data, self.options, force=True).finish()
        if self.noise is None:
            return Unencoded(data, self.options)
        answers = data.schema.vote_table
        if self.votes is None and data.truth is None and answers and answers.lines == len(data):
            # A labelled table that also says who labelled each row.
            by_line = replace(self.options, votes_id=NOT_GROUPED)
            data = read_unencoded(self.source, by_line, None, self.files, generating)
        return Unencoded(with_generated(data, self.noise), self.options)
