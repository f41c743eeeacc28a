"""The Compare page: choose a protocol, run it in the background, read the tables and figures."""

import json
import time
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import streamlit as st

from lalo.data.generate import is_labelled
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.evaluation import comparison, tables
from lalo.evaluation.checkpoint import Checkpoint, fingerprint, wanted
from lalo.evaluation.comparison import ALL_METHODS, GENERATED, SENSITIVITY, STUDIES, Cell, Outcome
from lalo.formats.atomic import atomic_write
from lalo.methods.cache import digest
from lalo.plots.runs import study as study_figure
from lalo.project.autosave import COMPARISONS, Slot
from lalo.project.migrations.checkpoint import adopt
from lalo.settings import Settings
from lalo.ui import text
from lalo.ui.jobs import Job
from lalo.ui.session import Session
from lalo.ui.widgets import chart, download, guarded, watch
from lalo.wording import count, duration, listing

CHOICES = "choices.json"
USUAL_ROWS = 4_000  # more would make the default comparison take hours
MIN_SAMPLE, MAX_REPEATS = 100, 100
TOLERANCES_OFFERED = (1, 2, 3, 5, 10)
FORMS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
AXES = {"eps": "ε", "k": "k", "lam": "λ", "mu": "μ"}


@dataclass(frozen=True)
class Choices:
    methods: tuple[str, ...] = ALL_METHODS
    studies: tuple[str, ...] = ("table",)
    repeats: int = 10
    rows: int = USUAL_ROWS
    own: bool = False


def last_choices(slot: Slot | None) -> Choices:
    if slot is None:
        return Choices()
    try:
        stored = json.loads((slot.folder / COMPARISONS / CHOICES).read_bytes())
        return Choices(
            tuple(stored["methods"]),
            tuple(stored["studies"]),
            int(stored["repeats"]),
            int(stored["rows"]),
            bool(stored["own"]),
        )
    except (OSError, ValueError, KeyError, TypeError):  # nothing was compared yet
        return Choices()


def keep_choices(slot: Slot, choices: Choices) -> None:
    try:
        (slot.folder / COMPARISONS).mkdir(exist_ok=True)
    except OSError as error:
        raise LaloError(
            f"Cannot keep the comparison: {error.strerror}. Free some disk space."
        ) from error
    with atomic_write(slot.folder / COMPARISONS / CHOICES) as stream:
        stream.write(json.dumps(asdict(choices)).encode())


def checkpoint_of(slot: Slot, data: Dataset, settings: Settings) -> Checkpoint:
    """One file for each sample of the rows and each way of reading them."""
    # The names count too, since "within 3" is measured on them.
    facts = [fingerprint(data), *data.classes]

    def named(*more: object) -> Path:
        return slot.folder / COMPARISONS / f"{digest(np.array([*facts, *more], dtype=str))}.jsonl"

    rule = "" if data.groups is None else settings.group_rule
    path = named(data.ordered, rule)
    adopt(named(), path)
    return Checkpoint(path, data, settings.group_rule)


def kept_fits(checkpoint: Checkpoint | None) -> dict[Cell, Outcome]:
    """Unlike ``Checkpoint.read``, this never starts a file."""
    try:
        if checkpoint is not None and checkpoint.path.stat().st_size:
            return checkpoint.read()
    except FileNotFoundError:
        pass
    except LaloError:  # its first line is damaged, so nothing in it can be trusted
        if checkpoint is not None:
            checkpoint.path.unlink(missing_ok=True)
    return {}


def _choose(session: Session, job: Job | None) -> Choices:
    """The widgets start from the project's last comparison, and show a running one's choices."""
    full = session.project.data
    last = session.remember("compare choices", lambda: last_choices(session.slot), job)
    busy = job is not None and job.running

    def kept(name: str) -> dict:
        # Another tab's new job changes ``last``, and with it the keys, so its choices show here.
        key = session.key(f"compare-{name}-{hash(last)}")
        return {
            "key": key + ("-busy" if busy else ""),
            "persist_state": "session",
            "disabled": busy,
        }

    possible = [
        s
        for s in comparison.studies_for(full)
        if s not in GENERATED
        or (is_labelled(full) and (s == "eps" or int(s[1]) < len(full.classes)))
    ]
    methods = st.pills(
        "Methods",
        comparison.methods_for(full),
        selection_mode="multi",
        default=[method for method in last.methods if method in comparison.methods_for(full)],
        help="LALO is the paper's method. Both modes run with their presets. "
        "The first method that is chosen is tested against the others.",
        **kept("methods"),
    )
    if len(methods) > 1:
        st.caption(f"{methods[0]} was chosen first, so it is tested against the others.")
    studies = st.pills(
        "Candidates and settings",
        possible,
        selection_mode="multi",
        default=[study for study in last.studies if study in possible],
        format_func=tables.STUDY_NAMES.__getitem__,
        help="Varying ε or p generates candidates from the truth, as in the paper's Figures 1 "
        "and 2. Varying k, λ or μ is its Figure 3.",
        **kept("studies"),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        repeats = st.number_input(
            "Random 50/50 splits", 1, MAX_REPEATS, last.repeats, width=170, **kept("repeats")
        )
        n_rows = len(full)
        if n_rows > USUAL_ROWS:
            usual = max(MIN_SAMPLE, min(last.rows, n_rows))
            n_rows = st.number_input(
                "Rows to sample", MIN_SAMPLE, n_rows, usual, 1000, width=170, **kept("rows")
            )
        own = (
            comparison.own_splits(full) > 0
            and n_rows == len(full)
            and st.checkbox("Use the file's own splits", last.own, **kept("own"))
        )
        if full.ordered and session.has_features:
            st.multiselect(
                "Also count as right within",
                TOLERANCES_OFFERED,
                comparison.TOLERANCES,
                accept_new_options=True,
                key=session.key("within"),
                persist_state="session",
                width=320,
            )
    return Choices(tuple(methods), tuple(s for s in STUDIES if s in studies), repeats, n_rows, own)


def _start(session: Session, choices: Choices, data: Dataset, cells: list[Cell]) -> None:
    slot = session.saved_slot()
    earlier = session.lasting_jobs.get("compare")
    if earlier is not None and earlier.running:  # begun in another tab, and now shown here
        return
    keep_choices(slot, choices)
    settings = session.project.settings
    checkpoint = checkpoint_of(slot, data, settings)
    session.lasting_jobs["compare"] = session.jobs["compare"] = Job(
        _to_do(cells, kept_fits(checkpoint)),
        lambda callback: comparison.compare(
            data, cells, None, None, callback, checkpoint, settings.group_rule
        ),
        after=earlier,  # a cancelled job may still be writing its last fit
    )


def _tolerances(session: Session) -> list[float]:
    typed = pd.Series(st.session_state.get(session.key("within"), ()), dtype=object)
    numbers = pd.to_numeric(typed, errors="coerce")
    if numbers.hasnans:
        text.warnings([f"A tolerance must be a number, unlike {listing(typed[numbers.isna()])}."])
    return sorted(set(numbers.dropna().abs()))


def _to_do(cells: list[Cell], done: dict[Cell, Outcome]) -> int:
    return sum(cell not in done or bool(done[cell].error) for cell in cells)


def compare(session: Session) -> None:
    full, slot, job = session.project.data, session.slot, session.lasting_jobs.get("compare")
    if len(full) < comparison.MIN_ROWS:
        st.info(f"A comparison splits the rows in half, so it needs {comparison.MIN_ROWS} or more.")
        return
    busy = job is not None and job.running
    choices = _choose(session, job)
    if not choices.methods or not choices.studies:
        st.info("Choose at least one method, and what to compare them on.")
        return
    n_rows, settings = choices.rows, session.project.settings
    data = session.remember(f"sample {n_rows}", lambda: comparison.at_most(full, n_rows))
    checkpoint = session.remember(
        f"checkpoint {n_rows}",
        lambda: None if slot is None else checkpoint_of(slot, data, settings),
        slot,
        settings,
    )
    within = _tolerances(session)
    cells = comparison.plan_cells(
        data, choices.studies, choices.methods, choices.repeats, choices.own
    )

    def finished() -> dict[Cell, Outcome]:
        return wanted(kept_fits(checkpoint), cells)

    if job is not None and busy:

        def so_far() -> None:
            _time_left(job)
            _results(finished(), within, downloads=False)

        watch(job, "compare", so_far, every=1.5)
        return
    outcomes = finished()
    missing = _to_do(cells, outcomes)
    if job is not None and job.error:
        text.error(job.error)
    if missing:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Run" if missing == len(cells) else "Resume",
                type="primary",
                icon=":material/play_arrow:",
                on_click=guarded(session, _start, session, choices, data, cells),
            )
            st.caption(f"{count(missing, 'fit')} to do. Finished fits are never redone.")
    _results(outcomes, within, downloads=True)


def _time_left(job: Job) -> None:
    to_do = cast(int, job.key)  # the fits that were missing when it began
    left = job.progress.total - job.progress.done
    finished = to_do - left
    st.caption(
        "The results so far."
        + (
            f" About {duration((time.monotonic() - job.began) * left / finished)} to go."
            if finished > 3 and job.progress.done
            else ""
        )
    )


def _results(outcomes: dict[Cell, Outcome], within: list[float], downloads: bool) -> None:
    text.warnings(tables.failures(outcomes))
    if not (found := tables.all_tables(outcomes, within)):
        return
    measure = tables.main_measure(tables.scores(outcomes))
    if caution := tables.lacks_truth(outcomes):
        st.info(caution, icon=":material/info:")
    figures = {
        f"{tables.MEASURES[measure]}: {tables.STUDY_NAMES[study]}": study for study in STUDIES[1:]
    }
    for title, table in found.items():
        st.subheader(title, anchor=False)
        if (study := figures.get(title)) is not None:
            logarithmic = study in SENSITIVITY and study != "k"
            chart(
                study_figure(
                    tables.curves(outcomes, study),
                    AXES.get(study, "p"),
                    tables.MEASURES[measure],
                    logarithmic,
                ),
                f"study-{study}",
            )
        else:
            st.dataframe(table, hide_index=True)
        with st.container(horizontal=True, vertical_alignment="center"):
            for label, (form, suffix) in FORMS.items() if downloads else ():
                download(
                    label,
                    partial(tables.render, table, form),
                    f"{study or title.lower().replace('/', '-')}.{suffix}",
                    key=f"{title}-{form}",
                    type="tertiary",
                )
            if title == "Results":
                st.caption(tables.legend(outcomes))
