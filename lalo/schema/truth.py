"""A table's true labels, which only ever score a result."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lalo.formats.numbers import MISSING
from lalo.formats.table import Table
from lalo.options import ReadOptions
from lalo.schema.candidates import MINUS_ONE, Candidates
from lalo.schema.classes import UNKNOWN
from lalo.schema.draft import Draft
from lalo.schema.label_lists import guess_lists
from lalo.wording import Remarks, listing, quote


def read_truth(
    table: Table, roles: Draft, candidates: Candidates, options: ReadOptions, remarks: Remarks
) -> NDArray | None:
    """Class indices. A true class that no row lists is added after the others."""
    mask, classes = candidates.mask, candidates.classes
    if not (named := roles.named("truth")):
        return (
            mask.argmax(axis=1)
            if candidates.votes is None and (mask.sum(axis=1) == 1).all()
            else None
        )
    codes, index = pd.factorize(table.text(named[0]))
    cells = index.tolist()
    lists, _ = guess_lists(["" if cell in classes else cell for cell in cells], "|;")
    for at, found in enumerate(lists):
        if len(found) > 1 and all(label in classes for label in found):
            remarks.warn(
                f"The truth in {quote(named[0])} is multi-label "
                f"({table.place((codes == at).argmax())}: {quote(cells[at])}). LALO gives each "
                "row exactly one label, so no accuracy is shown."
            )
            return None
        cells[at] = classes.twin(found[0] if len(found) == 1 else cells[at])
    unknown = MISSING | MINUS_ONE | {(options.no_answer or "").lower()}
    labels = [cell for cell in cells if cell in classes or cell.lower() not in unknown]
    if labels and not any(label in classes for label in labels):
        remarks.warn(
            f"No value in the truth column {quote(named[0])} ({listing(labels, 3)}) is a "
            "candidate anywhere, so no accuracy is shown. Write it with the candidates' names or, "
            "if it is not the truth, give it the role “feature” (--role COLUMN=feature)."
        )
        return None
    classes.extend(labels)
    return np.array([classes.position(cell) if cell in classes else UNKNOWN for cell in cells])[
        codes
    ]
