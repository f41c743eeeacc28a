"""Cat, cat and CAT are one class, unless the file shows that they differ."""

from dataclasses import replace

import numpy as np

from lalo.options import how_to_set
from lalo.schema.candidates import Candidates
from lalo.schema.classes import Classes
from lalo.schema.draft import Draft
from lalo.schema.voters import kappa
from lalo.wording import quote

TOGETHER_SHARE = 0.05  # a slip lists two spellings in fewer of its rows than this
MIN_ROWS = 10  # in fewer rows, the votes share a spelling by chance
MIN_KAPPA = 0.5  # of the way from the agreement that chance gives to full agreement


def with_spellings_merged(found: Candidates, draft: Draft) -> Candidates:
    """The file is judged as a whole: case matters for all its classes, or for none."""
    names, groups = found.classes.names, found.classes.lookalikes()
    merge = draft.options.merge_case
    if groups and merge is None:
        merge = not any(_differ(found, group) for group in groups)
    draft.decide(merge_case=merge)
    if not groups:
        return found
    shown = "; ".join(" and ".join(quote(names[at]) for at in group) for group in groups[:4])
    draft.remarks.note(
        f"These spellings are {'one class' if merge else 'different classes'}: {shown}. To "
        f"change that, see {how_to_set('merge_case')}."
    )
    if not merge:
        return found

    uses, merged = found.mask.sum(axis=0), list(names)
    for group in groups:
        # pandas writes 1 as 1.0 in a column that has gaps. Otherwise the commonest spelling wins.
        best = min(group, key=lambda at: (names[at].endswith(".0"), -uses[at]))
        for at in group:
            merged[at] = names[best]
    classes = Classes(merged)
    positions = np.array([classes.position(name) for name in merged])
    mask = np.zeros((len(found.mask), len(classes.names)), dtype=bool)
    rows, columns = np.nonzero(found.mask)
    mask[rows, positions[columns]] = True
    votes = found.votes and replace(found.votes, classes=positions[found.votes.classes])
    return Candidates(mask, classes, votes)


def _differ(found: Candidates, group: list[int]) -> bool:
    if all(len(found.classes.names[at]) == 1 for at in group):  # letters, where case is the point
        return True
    if found.votes is not None:
        # A habit of typing would not make a row's votes agree on the spelling.
        counts = found.votes.counts(found.mask.shape)[:, group]
        counts = counts[counts.sum(axis=1) >= 2]
        is_common = (counts > 0).sum(axis=0) >= MIN_ROWS
        return bool(is_common.sum() > 1 and kappa(counts) > MIN_KAPPA)
    listed = found.mask[:, group]
    return bool((listed.sum(axis=1) > 1).sum() > TOGETHER_SHARE * listed.sum(axis=0).min())
