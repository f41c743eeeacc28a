"""Keep a project's work when its file is read in another way."""

from dataclasses import replace

from lalo.data.dataset import Dataset
from lalo.data.origin import Origin
from lalo.project.project import Project
from lalo.project.work import open_candidates
from lalo.review.decision_files import class_name
from lalo.review.decisions import Action
from lalo.schema.classes import Classes


def carried_over(project: Project, origin: Origin, data: Dataset) -> Project:
    """A project on ``data`` with the same settings, and the checked labels that still apply."""
    names = () if data.votes is None else data.votes.names
    left_out = tuple(name for name in project.settings.left_out if name in names)
    new = Project(data, replace(project.settings, left_out=left_out), origin, target=project.target)
    old = project.origin
    if old is None or old.source is not origin.source or old.options.sheet != origin.options.sheet:
        return new
    ended = replace(project)
    ended.end_audit()
    # Rows are matched by their place in the file, since the id column may be what changed.
    row_at = {line: row for row, line in enumerate(data.table.lines.tolist())}
    classes = Classes(data.classes, origin.options.merge_case)
    for action in ended.decisions.done:
        lines = project.data.table.lines[list(action.rows)].tolist()
        if not (kept := [at for at, line in enumerate(lines) if line in row_at]):
            continue
        rows = tuple(row_at[lines[at]] for at in kept)
        labels = tuple(class_name(action.labels[at], classes) for at in kept if action.labels)
        if action.kind != "rule out" or set(open_candidates(new, rows[0])) > set(labels):
            new.decisions = new.decisions.then(Action(action.kind, rows, labels))
    return new
