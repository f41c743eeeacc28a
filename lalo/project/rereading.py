"""Keep a project's work when its file is read in another way."""

from dataclasses import replace

from lalo.data.loading import Origin
from lalo.dataset import Dataset
from lalo.project.project import Project
from lalo.review.decision_files import class_name
from lalo.schema.classes import Classes


def carried_over(project: Project, origin: Origin, data: Dataset) -> Project:
    """A project on ``data`` with the same settings, and the checked labels that still apply."""
    annotators = () if data.votes is None else data.votes.names
    left_out = tuple(name for name in project.settings.left_out if name in annotators)
    settings = replace(project.settings, left_out=left_out)
    new = Project(data, settings, origin, target=project.target, overlap=project.overlap)
    old = project.origin
    if old is None or old.source is not origin.source or old.options.sheet != origin.options.sheet:
        return new
    ended = replace(project)
    ended.end_audit()
    # Rows are matched by their place in the file, since the id column may be what changed.
    places, earlier = data.table.lines, project.data.table.lines
    if origin.batches and len(data) != len(project.data):  # a grown table only counts its rows
        if data.id_name != project.data.id_name or not data.schema.named("id"):
            return new
        places, earlier = data.ids, project.data.ids
    row_at = {line: row for row, line in enumerate(places.tolist())}
    classes = Classes(data.classes)
    for action in ended.decisions.done:
        kept = {}
        for at, line in enumerate(earlier[list(action.rows)].tolist()):
            if line not in row_at:
                continue
            row, names = row_at[line], [class_name(n, classes) for n in action.labels[at : at + 1]]
            if action.kind != "rule out" or set(new.open_candidates(row)) > set(names):
                kept[at] = row  # ruling out must leave a candidate
        if kept:
            step = action.moved(kept)
            labels = tuple(class_name(name, classes) for name in step.labels)
            new.decisions = new.decisions.then(replace(step, labels=labels))
    return new
