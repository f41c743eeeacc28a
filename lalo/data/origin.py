"""Everything needed to read a dataset again, for example with one role changed."""

from dataclasses import dataclass, field, replace

from lalo.data.dataset import Dataset
from lalo.data.generate import Noise, with_generated
from lalo.data.loading import read_dataset
from lalo.io.options import ReadOptions
from lalo.io.source import Source
from lalo.schema.find_answers import NOT_GROUPED


@dataclass(frozen=True, eq=False)
class Origin:
    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    votes: Source | None = None
    noise: Noise | None = None

    def read(self) -> Dataset:
        data = read_dataset(self.source, self.options, self.votes)
        if self.noise is None:
            return data
        answers = data.schema.vote_table
        if self.votes is None and data.truth is None and answers and answers.lines == len(data):
            # A labelled table that also says who labelled each row.
            data = read_dataset(self.source, replace(self.options, votes_id=NOT_GROUPED))
        return with_generated(data, self.noise)
