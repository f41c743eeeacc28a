"""A comparison's tables, and their Markdown and LaTeX."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from lalo.evaluation.checkpoint import Cell, Outcome
from lalo.evaluation.comparison import GENERATED, PAPER
from lalo.formats.outputs import to_csv

Outcomes = Mapping[Cell, Outcome]

MEASURES = {
    "test": "Test accuracy",
    "error": "Test, mean error",
    "train": "Training-row accuracy",
    "train error": "Training rows, mean error",
    "covering": "Covering rate",
    "seconds": "Fit time (s)",
}
ERRORS = ("error", "train error")  # the measures of which less is better
STUDY_NAMES = {
    "table": "as given",
    "eps": "vary ε (p = 1, r = 1)",
    **{f"p{r}": f"vary p (r = {r})" for r in (1, 2, 3)},
    "k": "vary k",
    "lam": "vary λ",
    "mu": "vary μ",
}
LATEX_NAMES = {"±": "pm", "●": "bullet", "○": "circ", "ε": "epsilon", "λ": "lambda", "μ": "mu"}
WITHOUT_TRUTH = (
    "There is no truth, so accuracy is unknown. The covering rate is the share of held-out rows "
    "whose prediction is among their candidates: it rewards guessing classes that are listed "
    "everywhere, and cannot tell a right candidate from a wrong one. Methods that agree can be "
    "wrong together."
)
ONLY_AGREEMENT = (
    "There is no truth, so accuracy is unknown, and only the methods' agreement can be shown. "
    "Methods that agree can be wrong together."
)


def scores(outcomes: Outcomes, within: Sequence[float] = ()) -> pd.DataFrame:
    """One row per finished cell. ``within`` holds the tolerances for ordered classes."""
    rows = [
        vars(cell)
        | outcome.scores
        | {f"within {most:g}": outcome.within(most) for most in within if outcome.misses}
        for cell, outcome in outcomes.items()
        if not outcome.error
    ]
    return pd.DataFrame(rows, columns=None if rows else ["study", "value", "method", "repeat"])


def main_measure(table: pd.DataFrame) -> str:
    """Without features there are no predictions for test rows."""
    return next((name for name in ("test", "covering") if name in table), "train")


def lacks_truth(outcomes: Outcomes) -> str | None:
    """What the figures can and cannot show, if there is no truth to score them by."""
    table = scores(outcomes)
    if "test" in table or "train" in table:
        return None
    return WITHOUT_TRUTH if "covering" in table else ONLY_AGREEMENT


def reference(outcomes: Outcomes) -> str:
    """The method that the others are tested against: the first chosen that has a result."""
    return next((cell.method for cell, outcome in outcomes.items() if not outcome.error), PAPER)


def verdict(ours: pd.Series, theirs: pd.Series) -> int:
    """1, 0 or −1 by the paper's test: two independent samples, at the 0.05 level."""
    if min(len(ours), len(theirs)) < 2:
        return 0
    with warnings.catch_warnings(action="ignore"):
        significant = ttest_ind(ours, theirs).pvalue < 0.05
    return int(np.sign(round(ours.mean() - theirs.mean(), 12))) if significant else 0


def _spread(values: pd.Series) -> str:
    if values.empty:
        return "–"
    return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")


def summary(outcomes: Outcomes, within: Sequence[float] = ()) -> pd.DataFrame:
    """Mean ± standard deviation, a method to a row. ● marks the reference as better, ○ as worse."""
    table = scores(outcomes, within).query("study == 'table'").dropna(axis=1, how="all")
    if table.empty:
        return pd.DataFrame()
    tolerant = {f"within {most:g}": f"Test, within {most:g}" for most in within}
    titles = {"test": MEASURES["test"]} | tolerant | MEASURES
    measures = [m for m in titles if m in table and (m != "covering" or "test" not in table)]
    base, rows = table[table["method"] == reference(outcomes)], []
    for method, own in table.groupby("method", sort=False):
        row = {"Method": method}
        for m in measures:
            better = -1 if m in ERRORS else 1
            mark = ["", " ●", " ○"][better * verdict(base[m].dropna(), own[m].dropna())]
            row[titles[m]] = _spread(own[m].dropna()) + mark
        if "seconds" in own:
            row[titles["seconds"]] = f"{own['seconds'].mean():.2f}"
        rows.append(row | {"Splits": str(len(own))})
    if "random pick" in table:
        rows.append({"Method": "Random candidate", MEASURES["train"]: _spread(base["random pick"])})
    return pd.DataFrame(rows).fillna("")


def win_tie_loss(*comparisons: Outcomes, against: str | None = None) -> pd.DataFrame:
    """How often the reference wins, ties and loses, over the conditions of one or more datasets."""
    against = against or reference(comparisons[0])
    table = pd.concat([scores(o).assign(data=at) for at, o in enumerate(comparisons)])
    if (measure := main_measure(table)) not in table:
        return pd.DataFrame()
    table = table[table["study"].isin(("table", *GENERATED))].dropna(subset=measure)
    verdicts = []
    for (_, study, _), part in table.groupby(["data", "study", "value"], sort=False):
        values = dict(list(part.groupby("method", sort=False)[measure]))
        if (ours := values.pop(against, None)) is not None:
            verdicts += [(STUDY_NAMES[str(study)], m, verdict(ours, values[m])) for m in values]
    found = pd.DataFrame(verdicts, columns=["study", "method", "verdict"])
    if found["study"].nunique() > 1:
        found = pd.concat([found, found.assign(study="in total")])
    return _crossed(found, _tally, f"{against} against")


def _tally(verdicts: pd.Series) -> str:
    return "/".join(str((verdicts == outcome).sum()) for outcome in (1, 0, -1))


def _crossed(long: pd.DataFrame, worded: Callable[[pd.Series], str], title: str) -> pd.DataFrame:
    """The first column of ``long`` names the rows, the second the columns, and the third fills."""
    rows, columns, values = long.columns
    table = long.pivot_table(values, rows, columns, worded, fill_value="–", sort=False)
    return table.rename_axis(index=title, columns=None).reset_index()


def curves(outcomes: Outcomes, study: str) -> pd.DataFrame:
    """The main measure against the study's value, for each method."""
    table = scores(outcomes)
    values = table[table["study"] == study].groupby(["method", "value"])[main_measure(table)]
    return values.agg(["mean", "std"]).fillna(0).reset_index()


def agreement(outcomes: Outcomes) -> pd.DataFrame:
    """The share of test rows on which two methods predict the same class."""
    guesses = {cell: np.array(o.guesses) for cell, o in outcomes.items() if o.guesses}
    pairs = [(a, b) for a in guesses for b in guesses if a.repeat == b.repeat]
    shares = [(a.method, b.method, (guesses[a] == guesses[b]).mean()) for a, b in pairs]
    found = pd.DataFrame(shares, columns=["first", "second", "share"])
    return _crossed(found, lambda share: f"{share.mean():.3f}", "Agreement")


def all_tables(outcomes: Outcomes, within: Sequence[float] = ()) -> dict[str, pd.DataFrame]:
    """Every table that the finished cells support, by title."""
    if (table := scores(outcomes)).empty:
        return {}
    found = {"Results": summary(outcomes, within), "Win/tie/loss": win_tie_loss(outcomes)}
    if lacks_truth(outcomes):
        found["Agreement"] = agreement(outcomes)
    measure = main_measure(table)
    for study, part in table.query("study != 'table'").groupby("study", sort=False):
        title = f"{MEASURES[measure]}: {STUDY_NAMES[str(study)]}"
        found[title] = _crossed(part[["value", "method", measure]], _spread, title)
    return {title: table for title, table in found.items() if not table.empty}


def legend(outcomes: Outcomes) -> str:
    return (
        f"Mean ± standard deviation. ● means that {reference(outcomes)} is significantly better, "
        "○ significantly worse (t-test, 0.05). LALO (paper), PL-KNN and IPAL use the "
        "features unscaled, so they suffer where columns have different units."
    )


def failures(outcomes: Outcomes) -> list[str]:
    return sorted({f"{cell.method} failed. {o.error}" for cell, o in outcomes.items() if o.error})


def to_markdown(table: pd.DataFrame) -> str:
    def escape(cell: object) -> str:
        return re.sub(r"([\\|*_`<\[])", r"\\\1", str(cell))

    text = table.map(escape).rename(columns=escape).to_markdown(index=False, disable_numparse=True)
    return re.sub(" +", " ", text) + "\n"  # padding would make the rows wrap in a terminal


def to_latex(table: pd.DataFrame) -> str:
    """By tabulate, since pandas' own ``to_latex`` would make documents load booktabs."""
    align = ["left"] + ["right"] * (table.shape[1] - 1)
    text = table.to_markdown(index=False, tablefmt="latex", disable_numparse=True, colalign=align)
    return text.translate({ord(mark): f"$\\{name}$" for mark, name in LATEX_NAMES.items()}) + "\n"


def render(table: pd.DataFrame, form: str) -> bytes:
    """``form`` is "csv", "markdown" or "latex"."""
    if form == "csv":
        return to_csv(table)
    return (to_markdown(table) if form == "markdown" else to_latex(table)).encode()
