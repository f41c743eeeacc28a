"""The Compare page: choose a protocol, run it in the background, read the tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from lalo.data.generate import is_labelled
from lalo.dataset import Dataset
from lalo.evaluation import comparison, tables
from lalo.evaluation.checkpoint import Checkpoint, fingerprint, wanted
from lalo.evaluation.comparison import ALL_METHODS, GENERATED, STUDIES, Cell, Outcome
from lalo.messages import LaloError, count
from lalo.methods.cache import digest
from lalo.plots.runs import study as study_figure
from lalo.progress import Callback
from lalo.project.autosave import COMPARISONS, Slot
from lalo.project.migrations.checkpoint import adopt
from lalo.settings import Settings
from lalo.ui import text
from lalo.ui.room import Job, Room
from lalo.ui.session import Session
from lalo.ui.widgets import button, chart, download, line, table, watch

USUAL_ROWS = 4_000  # more would make the default comparison take hours
MIN_SAMPLE, MAX_REPEATS = 100, 100
FORMS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
AXES = {"eps": "ε", "k": "k", "lam": "λ", "mu": "μ"}


@dataclass(frozen=True)
class Choices:
    methods: tuple[str, ...] = ALL_METHODS
    studies: tuple[str, ...] = ("table",)
    repeats: int = 10
    rows: int = USUAL_ROWS
    own: bool = False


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
    if checkpoint is None or not checkpoint.path.exists():
        return {}
    try:
        return checkpoint.read()
    except LaloError:  # its first line is damaged, so nothing in it can be trusted
        checkpoint.path.unlink(missing_ok=True)
        return {}


def _is_possible(study: str, data: Dataset) -> bool:
    if study not in GENERATED:
        return True
    return is_labelled(data) and (study == "eps" or int(study[1]) < len(data.classes))


def _choose(session: Session, job: Job | None) -> Choices:
    """The widgets start from the project's last comparison, and show a running one's choices."""
    data, busy = session.project.data, job is not None and job.running
    last = job.key if job else Choices()

    def kept(name: str) -> dict:
        # Another tab's new job changes ``last``, and with it the keys, so its choices show here.
        return session.kept(f"compare-{name}-{hash(last)}-{busy}") | {"disabled": busy}

    def several(label: str, offered: Sequence[str], before: Sequence[str], **look: Any) -> list:
        default = [name for name in before if name in offered]
        look |= kept(label)
        return st.pills(label, offered, selection_mode="multi", default=default, **look)

    methods = several("Methods", comparison.methods_for(data), last.methods)
    words = "LALO runs with its presets, whatever you set or tuned."
    if len(methods) > 1:
        words += f" {methods[0]} was chosen first, so it is tested against the others."
    st.caption(words)
    studies = several(
        "Candidates and settings",
        [study for study in comparison.studies_for(data) if _is_possible(study, data)],
        last.studies,
        format_func=tables.STUDY_NAMES.__getitem__,
        help="Varying ε or p generates candidates from the truth, as in the paper's Figures 1 "
        "and 2. Varying k, λ or μ is its Figure 3.",
    )
    number, n_rows, own = partial(st.number_input, width=170), len(data), False
    with line(vertical_alignment="bottom"):
        repeats = number("Random 50/50 splits", 1, MAX_REPEATS, last.repeats, **kept("repeats"))
        if n_rows > USUAL_ROWS:
            usual = max(MIN_SAMPLE, min(last.rows, n_rows))
            n_rows = number("Rows to sample", MIN_SAMPLE, n_rows, usual, 1000, **kept("rows"))
        if comparison.own_splits(data) and n_rows == len(data):
            own = st.checkbox("Use the file's own splits", last.own, **kept("own"))
    return Choices(tuple(methods), tuple(s for s in STUDIES if s in studies), repeats, n_rows, own)


def _start(session: Session, choices: Choices, data: Dataset, cells: list[Cell]) -> None:
    slot, settings = session.saved_slot(), session.project.settings
    if session.room.is_running("compare"):  # begun in another tab, and now shown here
        return
    checkpoint = checkpoint_of(slot, data, settings)

    def run(room: Room, callback: Callback) -> None:
        comparison.run_cells(data, cells, None, callback, checkpoint, settings.group_rule)

    session.room.start("compare", choices, run)


def compare(session: Session) -> None:
    full, slot, job = session.project.data, session.slot, session.room.jobs.get("compare")
    if len(full) < comparison.MIN_ROWS:
        st.info(f"A comparison splits the rows in half, so it needs {comparison.MIN_ROWS} or more.")
        return
    choices, within = _choose(session, job), comparison.TOLERANCES if full.ordered else ()
    if not choices.methods or not choices.studies:
        st.info("Choose at least one method, and what to compare them on.")
        return
    sample = session.project.settings.left_out, choices.rows
    data = session.remember("sample", lambda: comparison.compared(full, *sample), *sample)
    checkpoint = None
    if slot is not None:
        inputs = (slot, data, session.project.settings)
        checkpoint = session.remember("checkpoint", lambda: checkpoint_of(*inputs), *inputs)
    protocol = choices.repeats, choices.own
    cells = comparison.plan_cells(data, choices.studies, choices.methods, *protocol)

    def so_far() -> None:
        st.caption("The results so far.")
        _results(wanted(kept_fits(checkpoint), cells), within, downloads=False)

    if watch(job, "compare", so_far, every=1.5):
        return
    outcomes = wanted(kept_fits(checkpoint), cells)
    if missing := sum(cell not in outcomes or bool(outcomes[cell].error) for cell in cells):
        with line():
            verb = "Run" if missing == len(cells) else "Resume"
            start = partial(_start, session, choices, data, cells)
            button(verb, start, type="primary", icon=":material/play_arrow:")
            st.caption(f"{count(missing, 'fit')} to do. Finished fits are never redone.")
    _results(outcomes, within, downloads=True)


def _results(outcomes: dict[Cell, Outcome], within: Sequence[float], downloads: bool) -> None:
    text.warnings(tables.failures(outcomes))
    if not (found := tables.all_tables(outcomes, within)):
        return
    if caution := tables.lacks_truth(outcomes):
        text.info(caution)
    measure = tables.MEASURES[tables.main_measure(tables.scores(outcomes))]
    studies = {f"{measure}: {tables.STUDY_NAMES[study]}": study for study in STUDIES[1:]}
    for title, frame in found.items():
        text.heading(title)
        if (study := studies.get(title)) is not None:
            curves, x = tables.curves(outcomes, study), AXES.get(study, "p")
            chart(study_figure(curves, x, measure, study in ("lam", "mu")), f"study-{study}")
        else:
            table(frame, lines=10)
        with line():
            for label, (form, suffix) in FORMS.items() if downloads else ():
                name = f"{study or title.lower().replace('/', '-')}.{suffix}"
                content = partial(tables.render, frame, form)
                download(label, content, name, key=name, type="tertiary")
            if title == "Results":
                st.caption(tables.legend(outcomes))
