"""What the Compare page keeps with a project: the last choices, and every finished fit."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.evaluation.checkpoint import Checkpoint, fingerprint
from lalo.evaluation.comparison import ALL_METHODS, Cell, Outcome
from lalo.formats.atomic import atomic_write
from lalo.methods.cache import digest
from lalo.project.autosave import COMPARISONS, Slot
from lalo.project.migrations.checkpoint import adopt
from lalo.settings import Settings

CHOICES = "choices.json"
USUAL_ROWS = 4_000  # more would make the default comparison take hours


@dataclass(frozen=True)
class Choices:
    methods: tuple[str, ...] = ALL_METHODS
    studies: tuple[str, ...] = ("table",)
    repeats: int = 10
    rows: int = USUAL_ROWS
    own: bool = False


def last_choices(slot: Slot | None) -> Choices:
    if slot is None:
        return Choices()
    try:
        stored = json.loads((slot.folder / COMPARISONS / CHOICES).read_bytes())
        return Choices(
            tuple(stored["methods"]),
            tuple(stored["studies"]),
            int(stored["repeats"]),
            int(stored["rows"]),
            bool(stored["own"]),
        )
    except (OSError, ValueError, KeyError, TypeError):  # nothing was compared yet
        return Choices()


def keep_choices(slot: Slot, choices: Choices) -> None:
    try:
        (slot.folder / COMPARISONS).mkdir(exist_ok=True)
    except OSError as error:
        raise LaloError(
            f"Cannot keep the comparison: {error.strerror}. Free some disk space."
        ) from error
    with atomic_write(slot.folder / COMPARISONS / CHOICES) as stream:
        stream.write(json.dumps(asdict(choices)).encode())


def checkpoint_of(slot: Slot, data: Dataset, settings: Settings) -> Checkpoint:
    """One file for each sample of the rows and each way of reading them."""
    # The names count too, since "within 3" is measured on them.
    facts = [fingerprint(data), *data.classes]

    def named(*more: object) -> Path:
        return slot.folder / COMPARISONS / f"{digest(np.array([*facts, *more], dtype=str))}.jsonl"

    rule = "" if data.groups is None else settings.group_rule
    path = named(data.ordered, rule)
    adopt(named(), path)
    return Checkpoint(path, data, settings.group_rule)


def finished(checkpoint: Checkpoint | None) -> dict[Cell, Outcome]:
    """Unlike ``Checkpoint.read``, this never starts a file."""
    try:
        if checkpoint is not None and checkpoint.path.stat().st_size:
            return checkpoint.read()
    except FileNotFoundError:
        pass
    except LaloError:  # its first line is damaged, so nothing in it can be trusted
        if checkpoint is not None:
            checkpoint.path.unlink(missing_ok=True)
    return {}
