"""Names that are no classes of their own: another spelling, “not ash”, and a taxonomy's genus."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats import limits
from lalo.messages import LaloError, listing, quote
from lalo.options import ask, how_to_set
from lalo.schema.candidates import Candidates
from lalo.schema.classes import NOT, Classes, loose
from lalo.schema.draft import Draft
from lalo.schema.taxonomy import Taxonomy
from lalo.schema.voters import NEGATION, kappa
from lalo.votes import UNNAMED, Votes

NO_PREFIX = "none"  # as ``against``: every answer is for its class
COARSE = re.compile(r".* spp?\.?", re.I)
TOGETHER_SHARE = 0.05  # a slip lists two spellings in fewer of its rows than this
MIN_ROWS = 10  # in fewer rows, the votes share a spelling by chance
MIN_KAPPA = 0.5  # of the way from the agreement that chance gives to full agreement


def understood(found: Candidates, draft: Draft) -> Candidates:
    """The candidates and votes with one spelling for each class, and with nothing but classes."""
    found = with_spellings_merged(found, draft)
    names, taxonomy = found.classes.names, draft.decided.taxonomy
    draft.decide(against=draft.options.against)
    if (prefix := draft.options.against) is None and any(name[:1] == NOT for name in names):
        prefix = NOT
    elif prefix is None:
        _ask_about_twins(found.classes)
    plain = [_without(prefix, name) if prefix and prefix != NO_PREFIX else name for name in names]
    if taxonomy is None and (coarse := [name for name in plain if COARSE.fullmatch(name)]):
        draft.remarks.warn(
            f"Some names look coarse, but count as classes: {listing(coarse, 3)}. To let them "
            f"stand for their species, set {how_to_set('taxonomy')}."
        )
    if taxonomy is None and plain == names:
        return found

    is_against = np.array(plain) != np.array(names)
    usual = Classes([*draft.classes, *np.array(names, dtype=object)[~is_against]])
    meanings = _meanings([usual.lookalike(name) for name in plain], taxonomy)
    classes = Classes([*draft.classes, *(name for meaning in meanings for name in meaning)])
    covers = np.zeros((len(names), len(classes.names)), dtype=bool)
    for at, meaning in enumerate(meanings):
        covers[at, [classes.position(name) for name in meaning]] = True
    if (votes := found.votes) is None:
        return Candidates(_sets(sparse.csr_array(found.mask), covers, is_against), classes)

    _, first, answer = np.unique(votes.answers, return_index=True, return_inverse=True)
    shape = len(first), len(names)
    said = sparse.csr_array((np.ones(len(answer), dtype=bool), (answer, votes.classes)), shape)
    answers, positions = np.nonzero(_sets(said, covers, is_against))
    who = votes.annotators[first]
    weights = np.minimum(np.bincount(answer, votes.weights), np.where(who == UNNAMED, np.inf, 1))
    weights = weights[answers] / np.bincount(answers)[answers]
    if votes.models:  # a name's score is shared among its classes
        scores = sparse.csr_array((votes.weights, (answer, votes.classes)), shape)
        weights = (scores @ (covers / covers.sum(axis=1, keepdims=True)))[answers, positions]
    rows = votes.rows[first][answers]
    votes = Votes(
        rows, positions, weights, who[answers], votes.names, answers=answers, models=votes.models
    )
    return Candidates(votes.counts((len(found.mask), len(classes.names))) > 0, classes, votes)


def _without(prefix: str, name: str) -> str:
    """The word “not” begins “not ash” and “not_ash”, but not “notebook”."""
    gap = r"[\W_]+" if prefix[-1].isalnum() else r"\s*"
    return re.sub(rf"(?i)^{re.escape(prefix)}{gap}(?=.)", "", name)


def _ask_about_twins(classes: Classes) -> None:
    """One such twin, as in “hateful” and “not hateful”, is a class like any other."""
    starts = [found for name in classes.names if (found := NEGATION.match(name))]
    twins = [f for f in starts if classes.lookalike(f.string[f.end() :]) in classes]
    prefixes = Counter(found[0].rstrip(" _-").lower() for found in twins)
    if prefixes and (commonest := prefixes.most_common(1)[0])[1] > 1:
        choices = {commonest[0]: "yes, any other class is possible", NO_PREFIX: "no, it is a class"}
        raise ask("against", f"Is {quote(twins[0].string)} a vote against a class?", choices)


def _meanings(names: list[str], taxonomy: Taxonomy | None) -> list[frozenset[str]]:
    if taxonomy is None:
        return [frozenset([name]) for name in names]
    loosely = {loose(name): name for name in taxonomy.leaves}
    others = [name for name in names if name not in taxonomy.leaves]
    spelled = {name: loosely.get(loose(name), name) for name in others}
    if unknown := [name for name, same in spelled.items() if same not in taxonomy.leaves]:
        raise LaloError(
            f"The taxonomy does not have {listing(unknown)}. Add a line for each, with its parent "
            "or alone, or mend the spelling."
        )
    return [taxonomy.leaves[spelled.get(name, name)] for name in names]


def _sets(said: sparse.csr_array, covers: NDArray, is_against: NDArray) -> NDArray:
    """Each row of ``said`` means the classes that it is for, or all, less those it is against."""
    limits.check("values", said.shape[0] * covers.shape[1])
    wanted, ruled_out = (said @ (covers & side[:, None]) for side in (~is_against, is_against))
    only_against = ruled_out.any(axis=1) & ~wanted.any(axis=1)
    return (wanted | only_against[:, None]) & ~ruled_out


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
