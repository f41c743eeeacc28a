"""How far each annotator can be trusted, judged by the other annotators and by checked rows.

Agreement with the labels would flatter everyone, since their own votes made those labels. And
agreement with the others is not accuracy, which only rows with a known label can show.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaincinv, softmax

from lalo.methods.annotators import Crowd
from lalo.methods.geometry import blocks, one_hot, thinned
from lalo.methods.result import Result
from lalo.votes import Votes

STEPS = 200  # agreements are resolved to half a percent
TAIL = 0.025  # on each side of the interval
MIN_FOR_SPAM = 20  # with fewer judged answers, a run of bad luck looks the same
# A spammer's agreement beyond chance is below this share of the crowd's, by this many standard
# errors. So a hard task does not make spammers of everybody.
SPAM_SHARE, SPAM_ERRORS = 0.5, 1.65
# Above this Cramér's V the answers do follow the class, as when somebody swaps two classes.
SPAM_DEPENDENCE = 0.3


@dataclass(frozen=True, eq=False)
class Judgement:
    """``judged`` has a line for each vote that something else can check.

    Its columns are ``annotator``, ``answer``, ``weight``, the ``verdict`` of the other evidence,
    and ``credit``: the chance that the vote is right, if its annotator is right half of the time.
    ``known`` counts each annotator's answers on rows with a known label, and ``right`` of those.
    """

    names: tuple[str, ...]
    answers: NDArray
    judged: pd.DataFrame
    known: NDArray
    right: NDArray

    def table(self) -> pd.DataFrame:
        """One line for each annotator who answered, most answers first."""
        size = len(self.names)
        judged = np.bincount(self.judged["annotator"], self.judged["weight"], size)
        right, wrong = self.right, self.known - self.right
        accuracies = {  # with Clopper and Pearson's interval
            "accuracy": right / np.maximum(self.known, 1),
            "low": np.where(right, betaincinv(np.maximum(right, 1), wrong + 1, TAIL), 0),
            "high": np.where(wrong, betaincinv(right + 1, np.maximum(wrong, 1), 1 - TAIL), 1),
        }
        table = pd.DataFrame(
            {
                "annotator": self.names,
                "answers": self.answers,
                "judged": judged.round().astype(int),
                **{name: np.where(self.known, own, np.nan) for name, own in accuracies.items()},
                "likely_spammer": np.isin(np.arange(size), _spammers(self.judged)),
                "agreement": np.where(judged, _agreements(self.judged, size), np.nan),
                "known": self.known,
            }
        ).round(3)
        return table[self.answers > 0].sort_values(
            "answers", ascending=False, kind="stable", ignore_index=True
        )

    def confusion(self, name: str, n_classes: int) -> NDArray:
        """One annotator's judged answers: the other evidence's class × their answer."""
        own = self.judged[self.judged["annotator"] == self.names.index(name)]
        cells = own["verdict"] * n_classes + own["answer"]
        return np.bincount(cells, own["weight"], n_classes**2).reshape(n_classes, n_classes)


def judge(
    votes: Votes, result: Result, checked: Mapping[int, str], truth: NDArray | None
) -> Judgement:
    """Annotators who are left out are judged too, but judge nobody."""
    votes, (n_rows, n_classes) = votes.plain(), result.P.shape
    crowd, n_named = Crowd.of(votes, result.P.shape), len(votes.names)
    left_out = [at for at, name in enumerate(votes.names) if name in result.settings.left_out]
    P, counted = result.P.toarray(), ~np.isin(crowd.annotator, left_out)
    weigh, only_counted = crowd.weighing(P), sparse.diags_array(counted, dtype=float)
    prior = np.log(P.mean(axis=0) + 1 / n_rows)
    cells = crowd.by_row.tocoo()
    rows, pairs, weights = cells.row.astype(np.int64), cells.col, cells.data
    who, answer = crowd.annotator[pairs], crowd.answer[pairs]
    # One annotator's votes on one row are one answer, and are set aside together.
    keys, own = np.unique(rows * (n_named + 1) + who, return_inverse=True)
    by_answer = sparse.csr_array((weights, (own, pairs)), (len(keys), len(counted)))
    weights = Crowd.of(votes, result.P.shape, find_copies=False).by_row.tocoo().data  # in full
    voices = crowd.by_row @ counted.astype(float)
    has_others = ~np.isclose(voices[rows], (by_answer @ counted.astype(float))[own])
    known = _known(checked, result.classes, n_rows)
    named = who <= votes.annotators.max(initial=-1)
    kept = np.flatnonzero(named & (has_others | (known[rows] >= 0)))

    errors = crowd.usual_errors(sparse.csr_array(crowd.by_row.T @ thinned(P)))
    verdict, credit = np.empty(len(kept), dtype=np.int64), np.empty(len(kept))
    for part in blocks(len(kept), n_classes):
        at = kept[part]
        others = (crowd.by_row[rows[at]] - by_answer[own[at]]) @ only_counted
        posterior = softmax(weigh(others) + prior, axis=1)
        label = known[rows[at]]
        posterior[label >= 0] = label[label >= 0, None] == np.arange(n_classes)
        # A set is right if it holds the class, and the wider it is, the fewer ways it can be wrong.
        said = (by_answer[own[at]] @ one_hot(crowd.answer, n_classes)).toarray() > 0
        right, size = (posterior * said).sum(axis=1), said.sum(axis=1)
        wrong = (posterior * ~said * errors[answer[at]]).sum(axis=1)
        wrong *= size * (n_classes - 1) / np.maximum(n_classes - size, 1)
        verdict[part], credit[part] = posterior.argmax(axis=1), right / (right + wrong)
    judged = pd.DataFrame({"annotator": who[kept], "answer": answer[kept], "weight": weights[kept]})
    judged = judged.assign(verdict=verdict, credit=credit)
    answers = np.bincount(who[named], weights[named], n_named).round().astype(int)
    labels = known if truth is None else np.where(known >= 0, known, truth)
    return Judgement(votes.names, answers, judged, *_hits(votes, labels))


def _hits(votes: Votes, labels: NDArray) -> tuple[NDArray, NDArray]:
    """Each annotator's answers on rows with a label, and those whose set holds it."""
    votes, size = votes.where((votes.annotators >= 0) & (labels[votes.rows] >= 0)), len(votes.names)

    def count(own: Votes) -> NDArray:
        firsts = np.unique(own.answers, return_index=True)[1]
        return np.bincount(own.annotators[firsts], minlength=size)

    return count(votes), count(votes.where(votes.classes == labels[votes.rows]))


def _known(checked: Mapping[int, str], classes: NDArray, n_rows: int) -> NDArray:
    position = {name: at for at, name in enumerate(classes)}
    known = np.full(n_rows, -1)
    known[list(checked)] = [position.get(label, -1) for label in checked.values()]
    return known


def _agreements(judged: pd.DataFrame, size: int) -> NDArray:
    """The posterior mean of each agreement, from a flat prior. A doubtful row moves it little."""
    grid = (np.arange(STEPS) + 0.5) / STEPS
    credits = np.linspace(0, 1, STEPS + 1)
    levels = (judged["credit"] * STEPS).round().astype(int)
    counts = sparse.csr_array((judged["weight"], (judged["annotator"], levels)), (size, STEPS + 1))
    likelihood = np.outer(credits, grid) + np.outer(1 - credits, 1 - grid)
    return softmax(counts @ np.log(likelihood), axis=1) @ grid


def _spammers(judged: pd.DataFrame) -> NDArray:
    """The annotators whose answers hardly depend on the class."""
    cells = judged.groupby(["annotator", "verdict", "answer"], as_index=False)["weight"].sum()
    who, weight = cells["annotator"], cells["weight"]
    by_verdict = cells.groupby(["annotator", "verdict"])["weight"]
    by_answer = cells.groupby(["annotator", "answer"])["weight"]
    n = weight.groupby(who).sum()
    agreed = weight.where(cells["verdict"] == cells["answer"], 0).groupby(who).sum()
    both = by_verdict.sum() * by_answer.sum().rename_axis(["annotator", "verdict"])
    by_chance = both.groupby("annotator").sum() / n
    room = n - by_chance
    if not room.sum() > 0:
        return np.array([], dtype=int)
    kappa, usual = (agreed - by_chance) / room, (agreed - by_chance).sum() / room.sum()
    error = np.sqrt(by_chance / (n * room.where(room > 0)))

    margins = by_verdict.transform("sum") * by_answer.transform("sum")
    free = cells.groupby("annotator")[["verdict", "answer"]].nunique() - 1
    # Chance alone gives a table this much dependence, which is taken off.
    excess = (weight**2 / margins).groupby(who).sum() - 1 - free.prod(axis=1) / n
    dependence = np.sqrt(excess.clip(lower=0) / free.min(axis=1).clip(lower=1))
    is_spam = (
        (n >= MIN_FOR_SPAM)
        & (kappa + SPAM_ERRORS * error < SPAM_SHARE * usual)
        & (dependence < SPAM_DEPENDENCE)
    )
    return n.index[is_spam].to_numpy()
