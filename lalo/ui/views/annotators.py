"""The Annotators page: how good each one is, and leaving some out."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import streamlit as st

from lalo.messages import count, listing
from lalo.methods.annotator_accuracy import MIN_FOR_SPAM, Judgement
from lalo.methods.result import Result
from lalo.plots.classes import answers_by_class
from lalo.project.tables import annotators_table, has_annotators, judgement
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import button, chart, current_result, download_table, line, table

COLUMNS = {
    "annotator": st.column_config.TextColumn(width=110),
    "answers": st.column_config.NumberColumn(width=70),
    "agreement": st.column_config.ProgressColumn(
        min_value=0, max_value=1, format="%.2f", color="blue", width=110
    ),
}


def show(session: Session) -> None:
    if not has_annotators(session.project.data):
        words = "On the Data page, upload answers that say who gave each one."
        text.info(f"This data names no annotators. {words}", "groups")
        return
    above, result = st.container(), current_result(session)
    with above:
        _left_out(session)  # also without a result, so that a failed fit can be taken back
    if result is None:
        return
    project = session.project
    found = session.remember("judgement", lambda: judgement(project), result, project.audit)
    lines = session.remember("annotators", lambda: annotators_table(project, found), found)
    if spammers := lines["annotator"][lines["likely_spammer"] & ~lines["left_out"]].tolist():
        with above, line():
            who = f"{count(len(spammers), 'likely spammer')}: {listing(spammers, 4)}"
            text.warning(f"{who}. Their answers hardly depend on the class.")
            _toggle(session, "Leave them out", spammers)
    alpha = session.remember("alpha", project.agreement, project.settings)["krippendorff_alpha"]
    if not np.isnan(alpha):
        st.caption(f"Krippendorff's α is {alpha:.2f}: 1 is full agreement, and 0 is chance.")
    left, right = st.columns([4, 3], gap="medium")
    with left:
        _table(session, lines)
    with right, st.container(gap="xsmall"):
        _one(session, result, found, lines.set_index("annotator"))


def _toggle(session: Session, label: str, names: Iterable[str]) -> None:
    """A button that leaves these annotators out, or brings them back."""
    before = set(session.project.settings.left_out)
    after = before.symmetric_difference(names)
    icon = ":material/person_off:" if after > before else ":material/undo:"
    button(label, lambda: session.adjust(left_out=tuple(after)), icon=icon)


def _left_out(session: Session) -> None:
    project, runs = session.project, session.runs
    if not (names := project.settings.left_out):
        return
    words = f"Left out of the fit: {listing(names)}."
    changed = runs[-1].changed if project.is_current else None
    if changed is not None and runs[-2].settings.left_out != names:
        words += f" The last step changed {count(changed.sum(), 'label')}."
    with line():
        text.info(words, "person_off")
        _toggle(session, "Bring everyone back", names)


def _table(session: Session, lines: pd.DataFrame) -> None:
    key = session.key("annotators")

    def picked() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            st.session_state[session.key("annotator")] = lines["annotator"].iloc[cells[0][0]]

    shown, known = lines[list(COLUMNS)], lines[lines["known"] > 0]
    if len(known):
        spans = map("{:.0%} ({:.0%} to {:.0%})".format, known.accuracy, known.low, known.high)
        shown["accuracy"] = pd.Series(spans, known.index)
    if (marks := lines[["left_out", "likely_spammer", "model"]].to_numpy()).any():
        words = np.array(["left out", "likely spammer", "a model"])
        shown["note"] = [", ".join(words[own]) for own in marks]
    table(shown, 10, key=key, on_select=picked, selection_mode="single-cell", column_config=COLUMNS)
    st.caption(
        f"{count(len(lines), 'annotator')}. Click one, or a heading to sort. Agreement is with the "
        "other annotators, so a mistake that everybody makes passes for right. Accuracy, with its "
        "95% interval, is on the rows that you checked or that have a truth. The queue's rows are "
        f"harder than most. It takes {MIN_FOR_SPAM} answers to tell a spammer."
    )
    download_table("Download this table", lambda: lines, "annotators.csv")


def _one(session: Session, result: Result, found: Judgement, lines: pd.DataFrame) -> None:
    with line(vertical_alignment="bottom"):
        name = st.selectbox("Annotator", lines.index.tolist(), **session.kept("annotator"))
        own = lines.loc[name]
        if own["left_out"] or (~lines["left_out"]).sum() > 1:
            _toggle(session, "Bring back" if own["left_out"] else "Leave out", [name])
    if own["judged"]:
        st.caption(f"{own['judged']:,} of their {count(own['answers'], 'answer')} could be judged.")
        chart(answers_by_class(found, name, result.classes), "answers-by-class")
    else:
        text.info(
            "Nobody else answered this annotator's rows, so nothing shows how good they are. "
            "Check some of those rows, or have them answered again."
        )
