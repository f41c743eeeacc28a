"""A tab's project, kept in step with its autosave."""

import copy
import os
import threading
import warnings
from collections.abc import Callable
from urllib.parse import urlsplit

import streamlit as st

from lalo.errors import LaloError, LaloWarning
from lalo.project.autosave import KEY, Conflict, Deleted, Slot, Store, home, new_key
from lalo.project.project import Project
from lalo.ui.jobs import explain

# Python's warning filters belong to the process, so tabs take turns to catch warnings.
_CATCHING = threading.Lock()
LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def with_warnings(load: Callable[[], Project]) -> tuple[Project, list[str]]:
    """The project, and what opening it would otherwise have said only in the terminal."""
    with _CATCHING, warnings.catch_warnings(record=True, action="always") as caught:
        project = load()
    return project, [str(w.message) for w in caught if w.category is LaloWarning]


class Saving:
    """``conflict`` means that another tab has changed the project or, with ``deleted``, removed it.

    ``problem`` is shown until the user's next action, and ``notices`` until they are dismissed.
    """

    project: Project

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.visitor = visitor_key()
        self.store = Store(home() / (f"visitors/{self.visitor}" if self.visitor else "projects"))
        self.slot: Slot | None = None
        self.reviewer = st.query_params.get("reviewer", "")
        self.conflict, self.deleted, self.unsaved = False, False, ""
        self.problem, self.notices = "", list[str]()

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Conflict as error:
            self.conflict, self.deleted = True, isinstance(error, Deleted)
        except LaloError as error:
            self.unsaved = str(error)

    def _save(self, project: Project) -> bool:
        """False if another tab has moved on.

        A full disk keeps the change in memory, and says so.
        """

        def save() -> None:
            slot = self.slot or self.store.slot()
            slot.save(project)
            self.slot, self.unsaved = slot, ""

        self._attempt(save)
        return not self.conflict

    def is_outdated(self) -> bool:
        """Look whether another tab has changed or deleted the project."""
        with self.lock:
            if self.slot is not None:
                self._attempt(self.slot.check)
            return self.conflict

    def change(self, edit: Callable[[Project], object]) -> bool:
        """Apply ``edit`` to a copy, save it, and only then show it.

        Returns whether it took effect.
        """
        with self.lock:
            project = copy.copy(self.project)
            project.reviewer = self.reviewer
            try:
                edit(project)
            except Exception as error:
                self.problem = explain(error)
                return False
            worth_saving = self.slot is not None or project.decisions.done or project.audit
            if worth_saving and not self._save(project):
                return False
            self.project = project
            return True

    def saved_slot(self) -> Slot:
        """The autosave, which a sample gets now if it had none, for work that is kept with it."""
        with self.lock:
            if self.slot is None:
                self._save(self.project)
            if self.slot is None:
                raise LaloError(self.unsaved)
            if self.is_outdated():
                raise LaloError("This tab is out of date. First choose how to go on.")
            return self.slot

    def save_as_copy(self) -> None:
        with self.lock:
            self.slot, self.conflict, self.deleted = None, False, False
            self._save(self.project)

    def address(self) -> dict[str, str]:
        """The query that brings this tab's work back after a refresh or a restart."""
        pairs = {"visitor": self.visitor, "project": self.slot and self.slot.key}
        pairs["reviewer"] = self.reviewer
        return {name: value for name, value in pairs.items() if value}


def is_private() -> bool:
    """Whether only this machine's own browser can reach the dashboard, with no proxy in front."""
    headers = st.context.headers
    return (
        not os.environ.get("LALO_SHARED")  # for a proxy or a tunnel that leaves no trace
        and st.get_option("server.address") in LOOPBACK
        and urlsplit("//" + headers.get("Host", "localhost")).hostname in LOOPBACK
        and not any(name in headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
    )


def visitor_key() -> str | None:
    """Beyond loopback, each visitor gets an unguessable key, which lives in the page's address."""
    if is_private():
        return None
    given = st.query_params.get("visitor", "")
    return given if KEY.fullmatch(given) else new_key()
