"""The slow end of reading: adding the features that pretrained models give."""

from dataclasses import dataclass, replace

from lalo.dataset import Dataset, described
from lalo.features.base import Feature
from lalo.features.embedding import Watcher, Workload
from lalo.features.hub import Model
from lalo.features.preparation import FittedColumn
from lalo.features.pretrained import Pretrained
from lalo.options import ReadOptions
from lalo.progress import Callback
from lalo.wording import Remarks


@dataclass(frozen=True, eq=False)
class Unencoded:
    """A file that has been read. So far nothing was downloaded, and no model has run."""

    data: Dataset

    def jobs(self, callback: Callback | None = None) -> list[Workload]:
        """What ``finish`` would download and encode. What the cache holds is not listed."""
        jobs = [
            Pretrained(model).embedding(feature).job(callback)
            for model, feature in self._wanted(Remarks())
        ]
        return [job for job in jobs if job.to_encode or job.download_mb]

    def finish(self, watcher: Watcher | None = None) -> Dataset:
        data = self.data
        remarks = Remarks(list(data.remarks.notes), list(data.remarks.warnings))
        steps, blocks = [], []
        for model, feature in self._wanted(remarks):
            state, block = Pretrained(model, watcher or Watcher()).fit(feature)
            steps.append(FittedColumn(feature.name, model.kind, state))
            blocks.append(block)
        if not steps:
            return data
        preparation, X = data.preparation.with_embeddings(data.X, steps, blocks)
        if X.shape[1] > sum(block.shape[1] for block in (data.X, *blocks)):
            remarks.note("The narrower features are repeated, to count as much as the widest.")
        return described(replace(data, X=X, preparation=preparation, remarks=remarks), data.schema)

    def _wanted(self, remarks: Remarks) -> list[tuple[Model, Feature]]:
        data = self.data
        media = {} if data.media is None else {c.name: c for c in data.media.columns}
        return [
            (
                Model(use.model, use.kind),
                Feature(
                    data.table, use.column, ReadOptions(), remarks, None, media.get(use.column)
                ),
            )
            for use in data.schema.media
            if use.model is not None
        ]
