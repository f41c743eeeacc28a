"""The classes' names, their order, and which spellings are the same class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lalo.formats import limits
from lalo.messages import LaloError, listing

UNKNOWN = -1  # in place of a class's position
# A minus sign counts only where it cannot be a hyphen, as in grade-2.
NUMBER = re.compile(r"(?:(?<!\w)[-−])?[0-9]{1,18}(?:[.,][0-9]+)?")

NOT = "¬"  # before a class, always a vote against it


def strings(values: object) -> NDArray:
    """An array of Python strings. NumPy's fixed-width text would pad, and drop trailing NULs."""
    return np.array(values, dtype=object)


def names_of(classes: NDArray, positions: NDArray) -> NDArray:
    """Class names, with "" for ``UNKNOWN``."""
    return strings([*classes, ""])[positions]


def natural_key(label: str) -> tuple:
    """Numbers by value, then text with its digit runs by value: 2, 10, a2, a10."""
    if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", label):
        return 0, float(label), label
    return 1, re.sub(r"[0-9]+", lambda run: run[0].zfill(20), label.casefold()), label


def _composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def loose(label: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", folded)


class Classes:
    """The class names in natural order. Spellings that Unicode deems the same text are one."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.names: list[str] = []
        self._positions: dict[str, int] = {}
        self._similar: dict[str, list[int]] = defaultdict(list)
        self.extend(labels)

    @classmethod
    def in_order(cls, names: Iterable[str]) -> "Classes":
        """Classes that keep the order of ``names``."""
        classes = cls(())
        for name in names:
            classes.extend([name])
        return classes

    def extend(self, labels: Iterable[str]) -> None:
        """Add the labels that are new, after the classes there are."""
        new: dict[str, str] = {}
        for label in sorted(set(labels), key=lambda label: label != _composed(label)):
            if label not in self:
                new.setdefault(_composed(label), label)
        limits.check("classes", len(self.names) + len(new))
        for name in sorted(new.values(), key=natural_key):
            self._positions[_composed(name)] = len(self.names)
            self._similar[loose(name)].append(len(self.names))
            self.names.append(name)

    def __contains__(self, label: str) -> bool:
        return _composed(label) in self._positions

    def position(self, label: str) -> int:
        return self._positions[_composed(label)]

    def lookalike(self, label: str) -> str:
        """The one class that differs from ``label`` only in case, spacing or “.0”, if any."""
        similar = self._similar.get(loose(label), [])
        return self.names[similar[0]] if len(similar) == 1 else label

    def lookalikes(self) -> list[list[int]]:
        """The positions of the classes that differ only so."""
        return [group for group in self._similar.values() if len(group) > 1]


def numbers_in(classes: Sequence[str] | NDArray) -> NDArray | None:
    """The first number in each name, as in “3 stars”, if every name has one of its own."""
    found = [NUMBER.search(name) for name in classes]
    numbers = {m: float(m[0].replace("−", "-").replace(",", ".")) for m in found if m}
    return np.array([*numbers.values()]) if len({*numbers.values()}) == len(found) else None


def ranking(classes: NDArray, order: bool | Sequence[str]) -> NDArray:
    """The classes' positions, lowest first: by the numbers in their names, or as listed."""
    if isinstance(order, bool):
        if (numbers := numbers_in(classes)) is None:
            raise LaloError(
                f"The classes {listing(classes)} are not numbers, so their order is not clear. "
                "List them from lowest to highest (--order LIST)."
            )
        return np.argsort(numbers)
    known = Classes.in_order(classes)
    names = [known.lookalike(name) for name in order]
    positions = [known.position(name) for name in names if name in known]
    if wrong := [name for at, name in enumerate(classes) if positions.count(at) != 1]:
        raise LaloError(f"The order leaves out or repeats {listing(wrong)}. List each class once.")
    return np.array(positions)


def places(classes: NDArray, ordered: bool = True) -> NDArray:
    """What errors are measured in: the names if they are numbers, else steps along the order."""
    steps = np.arange(len(classes), dtype=float)
    try:
        numbers = np.array([float(name) for name in classes])
    except ValueError:
        return steps
    follow_the_order = len(set(np.sign(np.diff(numbers)))) < 2  # unlike codes such as 0, 3, 2, 1
    return numbers if np.isfinite(numbers).all() and (follow_the_order or not ordered) else steps
