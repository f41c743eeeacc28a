"""Tuning and comparing belong to a saved project, so that a reloaded tab finds them again."""

from pathlib import Path

from lalo.project.autosave import Slot
from lalo.ui.jobs import Job

_JOBS: dict[Path, dict[str, Job]] = {}


def jobs_of(slot: Slot | None) -> dict[str, Job]:
    """The project's jobs by name. All tabs that hold the project share this very dictionary."""
    return {} if slot is None else _JOBS.setdefault(slot.folder, {})


def end(slot: Slot) -> None:
    """Cancel the jobs of a project whose data is gone."""
    for job in list(_JOBS.pop(slot.folder, {}).values()):
        job.cancel()
