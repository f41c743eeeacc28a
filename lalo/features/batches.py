"""Running a pretrained model over many items, on this machine or on a Dask cluster."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, pairwise, takewhile
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lalo.features.hub import Model, Recipe
from lalo.features.media.faults import Fault, Unusable
from lalo.messages import LaloError, quote
from lalo.workers import Workers

NOUNS = {"image": "picture", "audio": "clip", "text": "text"}
DECODING_THREADS = 4  # each may hold a large picture
TASK_ITEMS = 64  # that a cluster's worker gets at a time

Items = Iterator[tuple[str, bytes]]  # each with its digest
Encoded = tuple[dict[str, NDArray], dict[str, Fault]]  # by digest


def load_network(kind: str, folder: Path, recipe: Recipe, device: str) -> Any:
    from lalo.features.networks import NETWORKS

    return NETWORKS[kind](folder, recipe, device)


@dataclass(frozen=True)
class Encoder:
    model: Model
    recipe: Recipe
    device: str

    def __reduce__(self) -> tuple:
        return Encoder, (self.model, self.recipe, self.device)  # each worker loads its own network

    @cached_property
    def network(self) -> Any:
        folder = self.model.folder() or self.model.download(None)
        self.model.version_in(folder)  # which refuses a worker's folder that holds another model
        return load_network(self.model.kind, folder, self.recipe, self.device)

    def batches(self, items: Items, scheduler: str | None = None) -> Generator[Encoded, None, None]:
        if scheduler is not None:
            tasks = takewhile(bool, (list(islice(items, TASK_ITEMS)) for _ in count()))
            with Workers(scheduler=scheduler).sharing(self) as run:
                for _, batches in run(lambda own, task: list(own.batches(iter(task))), tasks):
                    yield from batches
            return
        try:
            yield from self._decoded_ahead(items)
        except (LaloError, MemoryError):
            raise
        except Exception as error:  # a model of another kind fails in any way
            raise LaloError(
                f"The model {quote(self.model.name)} cannot encode {NOUNS[self.model.kind]}s: "
                f"{quote(error)}. Choose a whole one, made for them, with no code of its own."
            ) from error

    def _decoded_ahead(self, items: Items) -> Iterator[Encoded]:
        """The next batch is decoded while the network works on this one."""
        network = self.network
        with ThreadPoolExecutor(DECODING_THREADS) as pool:
            jobs = ((digest, pool.submit(network.prepare, own)) for digest, own in items)
            decoding = (dict(islice(jobs, network.batch_size)) for _ in count())
            for batch, _ in takewhile(any, pairwise(decoding)):
                ready, faults = {}, {}
                for digest, decoded in batch.items():
                    try:
                        ready[digest] = decoded.result()
                    except Unusable as error:
                        faults[digest] = error.fault
                yield dict(zip(ready, self._embedded([*ready.values()]), strict=True)), faults

    def _embedded(self, batch: list) -> list[NDArray]:
        """When memory runs out, this batch and all later ones are halved."""
        if len(batch) > (size := self.network.batch_size):
            return self._embedded(batch[:size]) + self._embedded(batch[size:])
        try:
            return list(self.network.embed(batch)) if batch else []
        except (MemoryError, RuntimeError) as error:  # torch's words differ for each device
            if "memory" not in repr(error).lower():
                raise
        if len(batch) == 1:
            raise LaloError(
                "The model does not fit in memory. Choose a smaller one, or --device cpu."
            )
        self.network.batch_size = len(batch) // 2
        return self._embedded(batch)
