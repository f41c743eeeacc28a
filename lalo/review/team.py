"""Several reviewers on one project: second opinions, and how often they agree."""

from hashlib import sha256

import pandas as pd
from numpy.typing import NDArray

from lalo.review.audit import Audit
from lalo.review.decisions import Decisions
from lalo.review.verdicts import same_person


def second_opinions(decisions: Decisions, ids: NDArray, share: float, reviewer: str) -> list[int]:
    """The rows that somebody else has labelled, and that are due for this reviewer too.

    A row's id alone says whether it is among the ``share``, so nobody can pick the easy ones.
    """
    if not share:
        return []
    steps = [step for step in decisions.done if len(step.rows) == 1 and not step.settles]
    passed = {step.rows[0] for step in steps if step.kind == "skip" and step.is_by(reviewer)}
    closed = {*passed, *decisions.disputes}
    return [
        row
        for row in dict.fromkeys(step.rows[0] for step in steps if step.kind == "label")
        if sha256(ascii(ids[row]).encode()).digest()[0] < share * 256
        and len(own := decisions.verdicts.get(row, ())) == 1
        and not same_person(own[0].by, reviewer)
        and row not in closed
    ]


def reviewers_table(decisions: Decisions, audit: Audit | None) -> pd.DataFrame:
    """For each person: their ``answers``, those ``shared`` with another, and their ``agreement``.

    Settling a disagreement is not counted, as the other answers were in sight.
    """
    given = [pair for step in decisions.done if not step.settles for pair in step.verdicts()]
    given += [] if audit is None else audit.verdicts()
    lines = [(row, v.person, v.name, v.label) for row, v in given if v.label and not v.against]
    said = pd.DataFrame(lines, columns=["row", "person", "reviewer", "label"])
    said = said.drop_duplicates(["row", "person"], keep="last")
    others = said.groupby("row")["label"].transform("size") - 1
    alike = said.groupby(["row", "label"])["label"].transform("size") - 1
    by_reviewer = (alike / others).groupby(said["reviewer"])
    table = by_reviewer.agg(answers="size", shared="count", agreement="mean")
    return table.sort_values("answers", ascending=False).reset_index()
