"""Several reviewers on one project: second opinions, and how often they agree."""

from collections import Counter, defaultdict
from hashlib import sha256

import pandas as pd
from numpy.typing import NDArray

from lalo.review.audit import CANNOT_TELL, Audit
from lalo.review.decisions import Decisions
from lalo.review.verdicts import Verdict, same_person


def second_opinions(decisions: Decisions, ids: NDArray, share: float, reviewer: str) -> list[int]:
    """The rows that somebody else has labelled, and that are due for this reviewer too.

    A row's id alone says whether it is among the ``share``, so nobody can pick the easy ones.
    """
    steps = [step for step in decisions.done if len(step.rows) == 1 and not step.settles]
    passed = {step.rows[0] for step in steps if step.kind == "skip" and step.is_by(reviewer)}
    singles = (step.rows[0] for step in steps if step.kind == "label")
    drawn = [row for row in singles if sha256(ascii(ids[row]).encode()).digest()[0] < share * 256]
    closed = {*passed, *decisions.disputes}
    return [
        row
        for row in dict.fromkeys(drawn)
        if len(own := decisions.verdicts.get(row, ())) == 1
        and not same_person(own[0].by, reviewer)
        and row not in closed
    ]


def reviewers_table(decisions: Decisions, audit: Audit | None) -> pd.DataFrame:
    """For each person: their ``answers``, those ``shared`` with another, and their ``agreement``.

    Settling a disagreement is not counted, as the other answers were in sight.
    """
    given = [pair for step in decisions.done if not step.settles for pair in step.verdicts()]
    given += [] if audit is None else audit.verdicts()
    by_row: dict[int, dict[str, Verdict]] = defaultdict(dict)
    for row, verdict in given:
        if not verdict.against and verdict.label != CANNOT_TELL:
            by_row[row][verdict.person] = verdict
    lines = []
    for own in by_row.values():
        labels = Counter(verdict.label for verdict in own.values())
        for verdict in own.values():
            agreement = (labels[verdict.label] - 1) / (len(own) - 1) if len(own) > 1 else None
            lines.append((verdict.name, agreement))
    answers = pd.DataFrame(lines, columns=["reviewer", "agreement"]).astype({"agreement": float})
    table = answers.groupby("reviewer")["agreement"].agg(
        answers="size", shared="count", agreement="mean"
    )
    return table.sort_values("answers", ascending=False).reset_index()
