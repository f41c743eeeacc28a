"""The Fit page's settings. The project holds the values, and the widgets mirror them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.evaluation.tuning import Tuning, tune
from lalo.models.scaling import SCALINGS
from lalo.models.settings import Settings
from lalo.ui import text
from lalo.ui.jobs import Job
from lalo.ui.session import Session
from lalo.ui.widgets import guarded, watch


def logarithmic(low: int, high: int) -> list[float]:
    return [
        float(f"{step}e{power}") for power in range(low, high) for step in (1, 1.5, 2, 3, 5, 7)
    ] + [10.0**high]


def _bound(
    session: Session, name: str, apply: Callable[[Any], Settings] | None = None
) -> dict[str, Any]:
    """The arguments that tie a widget to one setting."""
    key, value = f"setting-{name}", getattr(session.project.settings, name)
    st.session_state[key] = "exact" if value is None else value

    def moved() -> None:
        new = st.session_state[key]
        change: dict[str, Any] = {name: None if new == "exact" else new}
        session.set(apply(new) if apply else replace(session.project.settings, **change))

    return {"key": key, "on_change": guarded(session, moved)}


def _steps(
    session: Session,
    name: str,
    label: str,
    steps: Sequence[float],
    about: str,
    inline: bool = False,
) -> None:
    options = sorted({*steps, getattr(session.project.settings, name)})
    with st.container(gap=None):
        st.select_slider(
            label,
            options,
            format_func="{:g}".format,
            help=None if inline else about,
            **_bound(session, name),
        )
        if inline:
            st.caption(about)


def _choice(session: Session, name: str, label: str, options: list, about: str) -> None:
    value = getattr(session.project.settings, name)
    st.selectbox(
        label,
        list(dict.fromkeys([*options, "exact" if value is None else value])),
        help=about,
        **_bound(session, name),
    )


def controls(session: Session) -> None:
    settings = session.project.settings

    def preset(name: str) -> Settings:
        return Settings.of(name, allow_outside=settings.allow_outside, solver=settings.solver)

    st.segmented_control(
        "Mode",
        ["recommended", "paper"],
        format_func=str.capitalize,
        required=True,
        width="stretch",
        help="Recommended scales the features, sharpens the distributions and discounts "
        "distractors. Paper is the published method, exactly.",
        **_bound(session, "preset", preset),
    )
    _steps(
        session,
        "k",
        "Neighbours (k)",
        range(1, 51),
        "How many similar rows each row listens to.",
        inline=True,
    )
    _steps(
        session,
        "lam",
        "Smoothness (λ)",
        logarithmic(-4, 2),
        "Higher is simpler; lower follows each row.",
        inline=True,
    )
    _steps(
        session,
        "mu",
        "Neighbour pull (μ)",
        [0.0, *logarithmic(-4, 1)],
        "How much neighbours must agree. 0 ignores them.",
        inline=True,
    )
    st.toggle(
        "Allow labels outside the candidates",
        help="For data where the right label is sometimes not listed.",
        **_bound(session, "allow_outside"),
    )
    with st.container(horizontal=True):
        busy = "tune" in session.jobs and session.jobs["tune"].running
        st.button(
            "Tune for me",
            icon=":material/auto_fix_high:",
            on_click=_start_tuning,
            args=(session,),
            disabled=busy,
            help="Searches for better settings on held-out rows, without true labels. It takes "
            "up to a minute or two.",
        )
        st.button(
            "Reset",
            icon=":material/restart_alt:",
            on_click=session.set,
            args=(Settings.of(settings.preset),),
            disabled=not settings.changes(),
        )
    with st.expander("Advanced"):
        _choice(
            session,
            "scaling",
            "Scaling",
            list(SCALINGS),
            "How the features are scaled before distances are measured.",
        )
        _choice(
            session,
            "solver",
            "Solver",
            ["auto", "cvxpy", "projection"],
            "Both give the same answer. Auto is cvxpy up to 10,000 candidate entries; projection "
            "is faster.",
        )
        st.checkbox("Check the last step with cvxpy", **_bound(session, "verify"))
        st.number_input(
            "Most iterations in a stage", 1, 100_000, step=10, **_bound(session, "max_iter")
        )
        _choice(
            session,
            "tol",
            "Stop below (tol)",
            ["auto", 0.0, 1e-4, 1e-3, 0.01, 0.1],
            "Auto is 0.001 × √rows. 0 runs every iteration.",
        )
        _choice(
            session,
            "rank",
            "Kernel rank",
            ["auto", "exact", 250, 500, 1000, 2000, 4000],
            "Auto is exact up to 4,000 rows, and approximate above.",
        )
        _steps(
            session,
            "bandwidth",
            "Kernel width",
            [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0],
            "A factor on the mean distance between rows.",
        )
        _steps(
            session,
            "sharpness",
            "Sharpness (s)",
            [n / 20 for n in range(21)],
            "Pushes each row toward one class.",
        )
        _steps(
            session,
            "distractor_penalty",
            "Distractor penalty (κ)",
            [n / 200 for n in range(31)],
            "Adds a second stage that discounts classes, or annotators, that are often wrong.",
        )
        _steps(
            session,
            "vote_weight",
            "Vote weight (η)",
            [n / 20 for n in range(21)],
            "The pull toward each row's votes.",
        )


def _start_tuning(session: Session) -> None:
    data, start, tuning = session.project.data, session.project.settings, Tuning()
    session.jobs["tune"] = Job(
        (start, tuning), lambda callback: tune(data, start, None, callback, tuning)
    )


def apply_tuning(session: Session) -> None:
    """Move the sliders once, unless the user has moved them since the search began."""
    job = session.jobs.get("tune")
    if job is not None and job.value is not None:
        session.jobs["tuned"] = session.jobs.pop("tune")
        if session.project.settings == job.value.trials[0].settings:
            session.set(job.value.chosen)


def tuning_panel(session: Session) -> None:
    if (job := session.jobs.get("tune") or session.jobs.get("tuned")) is None:
        return
    tuning: Tuning = job.key[1]  # type: ignore[index]

    def tried() -> None:
        if tuning.trials:
            with st.expander(f"What was tried ({len(tuning.trials)})", key="tried"):
                st.caption(
                    "The score estimates accuracy on held-out rows, from their candidates alone."
                )
                st.dataframe(tuning.table().round(3), hide_index=True, height=250)

    with st.container(border=True):
        if job.running or (job.value is not None and "tune" in session.jobs):
            watch(job, "tune", tried, every=0.7)
            return
        if job.error:
            text.error(job.error)
        elif tuning.chosen is None:
            st.text("Tuning was cancelled. The settings are unchanged.")
        else:
            st.text(tuning.verdict())
            if tuning.chosen != session.project.settings:
                st.button("Use the tuned settings", on_click=session.set, args=(tuning.chosen,))
        tried()
