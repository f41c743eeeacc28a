"""Files that are not part of the tab's project yet: a first file, or a further batch."""

from dataclasses import dataclass

from lalo.data.growth.cells import OtherRows
from lalo.data.growth.growing import Batch, Growth
from lalo.data.loading import Origin, Unencoded
from lalo.dataset import Dataset
from lalo.features.embedding import Workload
from lalo.messages import LaloError, Question
from lalo.project import batches
from lalo.project.project import Project
from lalo.schema.report import ReadError
from lalo.schema.schema import Schema

UNASKED_ENCODING_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Draft:
    """A file that could not be read yet. The project stays as it was until it can."""

    origin: Origin
    schema: Schema
    message: str = ""
    question: Question | None = None
    # A file that was read, and waits for leave to download a model or to encode for long.
    unencoded: Unencoded | None = None
    tasks: tuple[Workload, ...] = ()


def read_or_draft(origin: Origin) -> Dataset | Draft:
    try:
        unencoded = origin.prepare()
        tasks = tuple(unencoded.jobs())
        if any(task.goes_online or task.seconds > UNASKED_ENCODING_SECONDS for task in tasks):
            return Draft(origin, unencoded.data.schema, unencoded=unencoded, tasks=tasks)
        return unencoded.finish()
    except LaloError as error:
        known = error if isinstance(error, ReadError) else ReadError(str(error))
        return Draft(origin, known.schema, str(error), known.question)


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
            growth = batches.planned(project, batch, force)
            return cls(batch, growth, tuple(growth.jobs()))
        except LaloError as error:
            question = error.question if isinstance(error, ReadError) else None
            replaces_rows = isinstance(error.__cause__, OtherRows)
            return cls(batch, message=str(error), question=question, replaces_rows=replaces_rows)
