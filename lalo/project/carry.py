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
    annotators = () if data.votes is None else data.votes.names
    left_out = tuple(name for name in project.settings.left_out if name in annotators)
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
        rows: list[int] = []
        labels: list[str] = []
        wrong = set()
        for at, line in enumerate(lines):
            if line not in row_at:
                continue
            row, names = row_at[line], [class_name(n, classes) for n in action.labels[at : at + 1]]
            is_wrong = action.rows[at] in action.wrong
            rules_out = is_wrong or action.kind == "rule out"
            if rules_out and not set(open_candidates(new, row)) > set(names):
                continue  # that would leave the row without a candidate
            rows.append(row)
            labels += names
            if is_wrong:
                wrong.add(row)
        if rows:
            step = Action(action.kind, tuple(rows), tuple(labels), wrong=frozenset(wrong))
            new.decisions = new.decisions.then(step)
    return new
