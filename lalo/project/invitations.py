"""Links that let a named reviewer answer in one project, and do nothing else."""

import hashlib
import secrets
from dataclasses import dataclass

from lalo.messages import LaloError, quote
from lalo.project.autosave import KEY, Slot, home, new_key
from lalo.project.project import Project
from lalo.review.verdicts import now, same_person

INVALID = "This invitation is not valid, or no longer. Ask the project's owner for a new link."


def digest(token: str) -> str:
    """All that is stored of a token, so that a copy of the disk opens nothing over the network."""
    return hashlib.sha256(token.encode()).hexdigest()


def invite(slot: Slot, name: str) -> str:
    """The token for the link. It cannot be shown again."""
    if not (name := name.strip()):
        raise LaloError("Give the reviewer's name, which will sign their answers.")
    token = f"{slot.key}.{new_key()}"
    with slot.transaction(write=True) as db:
        if any(same_person(name, other) for (other,) in db.execute("SELECT name FROM invitations")):
            raise LaloError(f"{quote(name)} has a link. Revoke it first, or give another name.")
        db.execute("INSERT INTO invitations VALUES (?, ?, ?)", (digest(token), name, now()))
    return token


def invited(slot: Slot) -> list[str]:
    with slot.transaction() as db:
        newest_first = db.execute("SELECT name FROM invitations ORDER BY rowid DESC")
        return [name for (name,) in newest_first]


def revoke(slot: Slot, name: str) -> None:
    with slot.transaction(write=True) as db:
        db.execute("DELETE FROM invitations WHERE name = ?", (name,))


@dataclass(frozen=True)
class Invitation:
    """It is looked up at every use, so that revoking it takes effect at once."""

    token: str

    @property
    def slot(self) -> Slot:
        key = self.token.partition(".")[0]
        places = (f"projects/{key}", f"visitors/*/{key}") if KEY.fullmatch(key) else ()
        folder = next((folder for place in places for folder in home().glob(place)), None)
        if folder is None or not Slot(folder).files():
            raise LaloError(INVALID)
        return Slot(folder)

    @property
    def name(self) -> str:
        with self.slot.transaction() as db:
            for known, name in db.execute("SELECT digest, name FROM invitations"):
                if secrets.compare_digest(known, digest(self.token)):
                    return name
        raise LaloError(INVALID)

    def check(self, before: Project, after: Project) -> None:
        """Refuse any change but giving, or taking back, answers in the reviewer's own name."""
        name, old, new = self.name, before.decisions, after.decisions
        steps = _differing(old.done, new.done) + _differing(old.undone, new.undone)
        answers = _differing(*(own.audit.said if own.audit else () for own in (before, after)))
        if not (
            _beyond_reach(before) == _beyond_reach(after)
            and all(
                step.is_by(name) and step.importer is None and not step.settles for step in steps
            )
            and all(same_person(answer.by, name) for answer in answers)
        ):
            raise LaloError("An invitation lets you answer and undo, and change nothing else.")


def _differing(old: tuple, new: tuple) -> list:
    """The entries that one log has and the other lacks."""
    only_once = {*map(id, old)} ^ {*map(id, new)}
    return [entry for entry in (*old, *new) if id(entry) in only_once]


def _beyond_reach(project: Project) -> tuple:
    sample = project.audit and id(project.audit.rows)
    return project.data, project.origin, project.settings, project.target, project.overlap, sample
