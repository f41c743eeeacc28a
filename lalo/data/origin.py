"""Everything needed to read a dataset again, for example with one role changed."""

from dataclasses import dataclass, field

from lalo.data.dataset import Dataset
from lalo.data.generate import Noise, with_generated
from lalo.data.loading import read_dataset
from lalo.io.options import ReadOptions
from lalo.io.source import Source


@dataclass(frozen=True, eq=False)
class Origin:
    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    votes: Source | None = None
    noise: Noise | None = None

    def read(self) -> Dataset:
        data = read_dataset(self.source, self.options, self.votes)
        return data if self.noise is None else with_generated(data, self.noise)
