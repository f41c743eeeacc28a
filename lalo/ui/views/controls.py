"""The Fit page's settings. The project holds the values, and the widgets mirror them."""

from dataclasses import replace
from typing import Any

import streamlit as st

from lalo.evaluation.tuning import Tuning, tune
from lalo.methods.problem import Problem, may_leave, settings_used
from lalo.progress import Callback
from lalo.project.project import Project
from lalo.settings import SETTINGS, Setting, Settings, as_shown, as_value
from lalo.ui.room import Room
from lalo.ui.session import Session
from lalo.ui.widgets import button, line, mirror, table, watch

ACROSS_MODES = ("solver", "left_out", "group_rule")


def _widget(session: Session, setting: Setting) -> None:
    name, project = setting.name, session.project
    value = getattr(project.settings, name)
    if name == "allow_outside":  # by default, the data decides
        value = may_leave(Problem.of(project.data), project.settings)
    bound = mirror(
        f"setting-{name}", as_shown(value), lambda new: session.adjust(**{name: as_value(new)})
    )
    if setting.kind is bool:
        st.toggle(setting.label, help=setting.about, wrap=True, **bound)
    elif setting.words:
        options = dict.fromkeys([*setting.words, *setting.stops, as_shown(value)])
        st.selectbox(setting.label, list(options), help=setting.about, **bound)
    elif not setting.stops:
        st.number_input(setting.label, 1, step=10, help=setting.about, **bound)
    else:
        stops, tip = sorted({*setting.stops, value}), setting.about if setting.advanced else None
        with st.container(gap=None):
            st.select_slider(setting.label, stops, format_func="{:g}".format, help=tip, **bound)
            if not setting.advanced:
                st.caption(setting.about)


def _mode(session: Session) -> None:
    def choose(name: str) -> None:
        """The mode as it was left. What is no part of a recipe comes along."""
        now = session.project.settings
        session.left_modes[now.preset] = now
        left = session.left_modes.get(name) or Settings.of(name)
        outside = now.changes().get("allow_outside", Settings.of(name).allow_outside)
        kept = {name: getattr(now, name) for name in ACROSS_MODES}
        session.set(replace(left, allow_outside=outside, **kept))

    recommended = (
        "weighs the annotators, and then the features as far as they help"
        if Problem.of(session.project.data).is_voted
        else "scales the features, sharpens the distributions and discounts distractors"
    )
    st.segmented_control(
        "Mode",
        ["recommended", "paper"],
        format_func=str.capitalize,
        required=True,
        width="stretch",
        help=f"Recommended {recommended}. Paper is the published method, exactly.",
        **mirror("setting-preset", session.project.settings.preset, choose),
    )


def controls(session: Session) -> None:
    settings = session.project.settings
    used = settings_used(Problem.of(session.project.data), settings)
    shown = [setting for setting in SETTINGS if setting.name in used]
    if session.has_features:
        _mode(session)
    else:
        st.caption(
            "This data has no features, so the labels come from the votes alone. Each annotator "
            "counts by how reliable they prove to be, and there is little to set."
        )
    for setting in shown:
        if not setting.advanced:
            _widget(session, setting)
    usual = settings.as_preset(settings.preset)
    with line():
        if session.has_features:
            button(
                "Tune for me",
                lambda: _start_tuning(session),
                icon=":material/auto_fix_high:",
                disabled=session.room.is_running("tune"),
                help="Searches for better settings on held-out rows, without true labels. It takes "
                "up to a minute or two.",
            )
        button("Reset", session.set, usual, icon=":material/replay:", disabled=settings == usual)
    with st.expander("Advanced"):
        for setting in shown:
            if setting.advanced:
                _widget(session, setting)


def _start_tuning(session: Session) -> None:
    data, start, tuning = session.project.data, session.project.settings, Tuning()

    def use(project: Project) -> None:
        """Unless the user has moved the sliders since the search began."""
        if project.settings == start:
            project.settings = tuning.chosen or start
        elif session.left_modes.get(start.preset) == start:
            session.left_modes[start.preset] = tuning.chosen or start

    def search(room: Room, callback: Callback) -> None:
        tune(data, start, None, callback, tuning)
        room.change(use, session.reviewer)

    session.saved_slot()
    session.room.start("tune", tuning, search)


def tuning_panel(session: Session) -> None:
    if (job := session.room.jobs.get("tune")) is None:
        return
    tuning: Tuning = job.key

    def tried() -> None:
        if tuning.trials:
            with st.expander(f"What was tried ({len(tuning.trials)})", key="tried"):
                st.caption("The score estimates held-out accuracy, from the candidates alone.")
                table(tuning.table().round(3), lines=6)

    with st.container(border=True):
        if watch(job, "tune", tried, every=0.7):
            return
        if job.cancelled:
            st.text("Tuning was cancelled. The settings are unchanged.")
        elif not job.error:
            st.text(tuning.verdict())
            now = session.project.settings
            changes: dict[str, Any] = tuning.changes
            tuned = replace(now, **changes)
            if tuned != now and now.preset == tuning.start.preset:
                button("Use the tuned settings", session.set, tuned)
        tried()
