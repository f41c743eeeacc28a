"""How far the annotators agree, by the usual coefficients, and where their answers conflict."""

import numpy as np
import pandas as pd

from lalo.votes import UNNAMED, Votes


def coefficients(votes: Votes, shape: tuple[int, int], ordered: bool) -> dict[str, float]:
    """Of the answers that name one class. Each is NaN where it is not defined.

    Fleiss's κ needs equally many answers to a row, so it takes the rows with the usual number.
    """
    from nltk.metrics.agreement import AnnotationTask
    from statsmodels.stats.inter_rater import fleiss_kappa

    single = votes.where(np.bincount(votes.answers)[votes.answers] == 1)
    times = np.where(single.annotators == UNNAMED, single.weights.round(), 1).astype(int)
    counts = np.zeros(shape, dtype=int)
    np.add.at(counts, (single.rows, single.classes), times)
    counts = counts[counts.sum(axis=1) > 1]
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return {"krippendorff_alpha": np.nan, "fleiss_kappa": np.nan}
    midranks = totals.cumsum() - totals / 2

    def distance(one: int, other: int) -> float:
        return (midranks[one] - midranks[other]) ** 2 if ordered else one != other

    rows, classes = np.repeat(counts.nonzero(), counts[counts > 0], axis=1).tolist()
    answers = zip(range(len(rows)), rows, classes, strict=True)  # α ignores who gave them
    with np.errstate(invalid="ignore"):
        kappa = fleiss_kappa(counts[sizes == np.bincount(sizes).argmax()])
    alpha = AnnotationTask(answers, distance).alpha()
    return {"krippendorff_alpha": float(alpha), "fleiss_kappa": float(kappa)}


def coverage(votes: Votes, n_rows: int) -> pd.DataFrame:
    """For each annotator, the share of all rows that they answered, and of those in conflict.

    A row is in conflict if no class is in all of its answers.
    """
    entries = pd.DataFrame({"row": votes.rows, "class": votes.classes, "answer": votes.answers})
    backers = entries.groupby(["row", "class"]).size().groupby("row").max()
    in_conflict = backers < entries.groupby("row")["answer"].nunique()
    named = votes.annotators != UNNAMED
    who, rows = np.unique([votes.annotators[named], votes.rows[named]], axis=1)
    answered = np.bincount(who, minlength=len(votes.names))
    conflicts = np.bincount(who, in_conflict[rows], len(votes.names))
    shares = {"coverage": answered / n_rows, "conflicts": conflicts / np.maximum(answered, 1)}
    return pd.DataFrame(shares, votes.names)
