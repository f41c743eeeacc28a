"""A batch on its way into a tab's project: chosen, shown, and then added in the background."""

import copy
from dataclasses import dataclass

from lalo.data.growth.batch import Batch
from lalo.data.growth.growing import Growth
from lalo.data.growth.matching import OtherRows
from lalo.dataset import Dataset
from lalo.errors import LaloError, Question
from lalo.features.embedding import Watcher, Workload
from lalo.methods.cache import Cache
from lalo.methods.result import Result
from lalo.project import adding
from lalo.project.project import Project
from lalo.schema.report import ReadError
from lalo.ui.jobs import Job


@dataclass(frozen=True, eq=False)
class Pending:
    """Either ``growth`` says what the batch would change, or ``message`` why it cannot be added."""

    batch: Batch
    growth: Growth | None = None
    tasks: tuple[Workload, ...] = ()
    message: str = ""
    question: Question | None = None
    replaces_rows: bool = False  # which the user may allow

    @classmethod
    def of(cls, project: Project, batch: Batch, force: bool = False) -> "Pending":
        try:
            growth = adding.planned(project, batch, force)
            return cls(batch, growth, tuple(growth.jobs()))
        except LaloError as error:
            question = error.question if isinstance(error, ReadError) else None
            replaces_rows = isinstance(error.__cause__, OtherRows)
            return cls(batch, message=str(error), question=question, replaces_rows=replaces_rows)

    def start(
        self, project: Project, cache: Cache, after: Job | None
    ) -> Job[tuple[Dataset, Result, Result]]:
        snapshot, growth = copy.copy(project), self.growth
        assert growth is not None
        return Job(
            self,
            lambda callback: adding.refitted(snapshot, growth, Watcher(callback), cache),
            after,
        )
