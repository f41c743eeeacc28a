"""The order of classes such as ages, grades or ratings."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lalo.errors import LaloError
from lalo.schema.classes import Classes
from lalo.wording import listing

# A minus sign counts only where it cannot be a hyphen, as in grade-2.
NUMBER = re.compile(r"(?:(?<!\w)[-−])?[0-9]{1,18}(?:[.,][0-9]+)?")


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
    names = [known.twin(name if name in known else known.lookalike(name)) for name in order]
    positions = [known.position(name) for name in names if name in known]
    if len(set(positions)) < len(positions):
        twice = {classes[at] for at in positions if positions.count(at) > 1}
        raise LaloError(f"The order names {listing(sorted(twice))} twice. List each class once.")
    if missing := [name for at, name in enumerate(classes) if at not in positions]:
        raise LaloError(f"The order leaves out {listing(missing)}. List every class in it.")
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
