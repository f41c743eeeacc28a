"""The Compare page: choose a protocol, run it in the background, read the tables and figures."""

import time
from collections.abc import Hashable
from functools import lru_cache, partial

import streamlit as st

from lalo.data.generate import is_labelled
from lalo.evaluation import comparison, tables
from lalo.evaluation.comparison import GENERATED, METHODS, SENSITIVITY, STUDIES, Cell, Outcome
from lalo.models.fitting import estimate
from lalo.models.problem import Problem
from lalo.models.settings import Settings
from lalo.ui import text
from lalo.ui.figures.runs import study as study_figure
from lalo.ui.jobs import Job
from lalo.ui.session import Session
from lalo.ui.widgets import chart, download, watch
from lalo.wording import count, duration

USUAL_ROWS = 4_000
FORMS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
AXES = {"eps": "ε", "k": "k", "lam": "λ", "mu": "μ"}
# A typical method's fit takes about this many times as long as the paper's LALO.
RELATIVE_COST = 2.5


@lru_cache(maxsize=16)
def _finished(*identity: Hashable) -> dict[Cell, Outcome]:
    """The finished cells for some data. They are kept by the server, so they outlast a refresh."""
    return {}


def compare(session: Session) -> None:
    full, job = session.project.data, session.jobs.get("compare")
    busy = job is not None and job.running
    if len(full) < comparison.MIN_ROWS:
        st.info(f"A comparison splits the rows in half, so it needs {comparison.MIN_ROWS} or more.")
        return

    def kept(name: str) -> dict:
        return {"key": session.key(f"compare-{name}"), "persist_state": "session", "disabled": busy}

    possible = [
        s
        for s in STUDIES
        if s not in GENERATED
        or (is_labelled(full) and (s == "eps" or int(s[1]) < len(full.classes)))
    ]
    methods = st.pills(
        "Methods",
        METHODS,
        selection_mode="multi",
        default=METHODS,
        help="LALO is the paper's method. Both modes run with their presets. "
        "The first method that is chosen is tested against the others.",
        **kept("methods"),
    )
    studies = st.pills(
        "Candidates and settings",
        possible,
        selection_mode="multi",
        default=["table"],
        format_func=tables.STUDY_NAMES.__getitem__,
        help="Varying ε or p generates candidates from the truth, as in the paper's Figures 1 "
        "and 2. Varying k, λ or μ is its Figure 3.",
        **kept("studies"),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        repeats = st.number_input("Random 50/50 splits", 1, 100, 10, width=170, **kept("repeats"))
        n_rows = (
            len(full)
            if len(full) <= USUAL_ROWS
            else st.number_input(
                "Rows to sample", 100, len(full), USUAL_ROWS, 1000, width=170, **kept("rows")
            )
        )
        own = (
            comparison.own_splits(full) > 0
            and n_rows == len(full)
            and st.checkbox("Use the file's own splits", **kept("own"))
        )
        ordered = st.checkbox(
            "Classes are ordered",
            help="Such as ages. Adds accuracy within 3 and within 5.",
            key=session.key("ordered"),
            persist_state="session",
        )
    if not methods or not studies:
        st.info("Choose at least one method, and what to compare them on.")
        return
    data = session.remember(f"sample {n_rows}", lambda: comparison.at_most(full, n_rows))
    done = session.remember(
        f"cells {n_rows}",
        lambda: _finished(session.visitor, comparison.fingerprint(data), tuple(data.classes)),
    )
    cells = comparison.plan_cells(
        data,
        [s for s in STUDIES if s in studies],
        [m for m in METHODS if m in methods],
        repeats,
        own,
    )
    missing = sum(cell not in done or bool(done[cell].error) for cell in cells)

    def start() -> None:
        session.jobs["compare"] = Job(
            "compare", lambda callback: comparison.compare(data, cells, done, None, callback)
        )

    def results(downloads: bool) -> None:
        _results({cell: done[cell] for cell in cells if cell in done}, ordered, downloads)

    if job is not None and busy:

        def so_far() -> None:
            _time_left(job, session.remember("compare start", lambda: missing, job))
            results(False)

        watch(job, "compare", so_far, every=1.5)
        return
    if job is not None and job.error:
        text.error(job.error)
    if missing:
        plan = session.remember(
            f"cell plan {n_rows}",
            lambda: estimate(
                Problem.of(comparison.at_most(data, len(data) // 2)),
                Settings.of("paper", solver="projection"),
            ),
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Run" if missing == len(cells) else "Resume",
                type="primary",
                icon=":material/play_arrow:",
                on_click=start,
            )
            st.caption(
                f"{count(missing, 'fit')} to do: roughly "
                f"{duration(5 + missing * RELATIVE_COST * plan.seconds)}, and "
                f"{0.3 + plan.bytes / 1e9:.1f} GB for each core. Finished fits are never redone."
            )
    results(True)


def _time_left(job: Job, to_do: int) -> None:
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


def _results(outcomes: dict[Cell, Outcome], ordered: bool, downloads: bool) -> None:
    text.warnings(tables.failures(outcomes))
    if not (found := tables.all_tables(outcomes, ordered)):
        return
    measure = tables.main_measure(tables.scores(outcomes))
    if measure != "test":
        st.info(tables.WITHOUT_TRUTH, icon=":material/info:")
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
