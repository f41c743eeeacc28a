"""Everything needed to read a dataset again, for example with one role changed."""

from dataclasses import dataclass, field, replace

from lalo.data.generate import Noise, with_generated
from lalo.data.growth.batch import Batch
from lalo.data.loading import Unencoded, read_unencoded
from lalo.dataset import Dataset
from lalo.features.embedding import Watcher
from lalo.features.media.files import Files
from lalo.formats.source import Source
from lalo.options import NOT_GROUPED, ReadOptions
from lalo.progress import Callback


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
