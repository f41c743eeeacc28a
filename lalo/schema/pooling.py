"""Other layouts as one list of answers: a file for each annotator, or a row for each."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from lalo.formats.names import suggests
from lalo.formats.table import Answers, Table, texts
from lalo.messages import LaloError
from lalo.options import ReadOptions, how_to_set
from lalo.schema import voters
from lalo.schema.find_answers import find_answers, unique_items
from lalo.schema.kinds import detect_kind
from lalo.schema.lines import Lines, label_column, melted, named, only

MIN_ITEMS = 10  # fewer columns are more likely annotators, or features
SAMPLE_ROWS = 200
LABEL_NAMES = ("candidates", "maybe candidates", "label", "truth", "guess", "annotator", "vote")


def as_answers(content: Answers | Table, options: ReadOptions) -> Answers:
    """One annotator's file has a line for each item, which an id or its text names."""
    if isinstance(content, Answers):
        return content
    if (answers := find_answers(content, options)) is not None:
        return answers
    lines = Lines(content)
    item = named(content, options.id) or next(iter(unique_items(lines) + _contents(content)), None)
    if item is None:
        raise LaloError(
            "No column names the items, so this file's answers cannot be matched with others. Add "
            f"an id, or set {how_to_set('votes_id')}."
        )
    hinted = content.plain_names("vote", "maybe candidates")
    hinted = [name for name in hinted if not suggests(name, "truth", "housekeeping")]
    label = named(content, options.candidates) or (hinted and only(content, hinted, "label"))
    return Answers(content, item, label or label_column(lines, item, None, options))


def _require_annotators_own(files: dict[str, Answers]) -> None:
    """A folder of answers often also holds the truth, the features, or LALO's last export."""

    def are_alike(one: Answers, other: Answers) -> bool:
        shared = set(one.table.text(one.label)) & set(other.table.text(other.label)) - {""}
        is_as_wide = len(one.table.columns) == len(other.table.columns)
        return one.label == other.label or (bool(shared) and is_as_wide)

    for name, own in files.items():
        is_alike = any(are_alike(own, other) for other in files.values() if other is not own)
        is_truth = any(suggests(word, "truth") for word in (own.label, author(name)))
        if is_truth or not is_alike or "label_check" in own.table.columns:
            raise LaloError(
                f"{name} seems to hold truths, features or exported labels, and not answers like "
                "the other files'. Leave it out, or read it as the file, with the answers as its "
                "votes (--votes)."
            )


def signed(answers: Answers, name: str) -> Answers:
    """The answers as all given by ``name``."""
    table, who = answers.table, answers.annotator or "annotator"
    names = texts([name] * len(table))
    return replace(answers, table=table.with_columns({who: names}), annotator=who)


def author(file_name: str) -> str:
    return PurePosixPath(file_name.removesuffix(".gz")).stem


def pooled(files: dict[str, Answers]) -> Answers:
    """``files`` go by their names. Their columns take the names that the first one has."""
    _require_annotators_own(files)
    first, *_ = parts = _with_own_annotators(files)
    frames = []
    for part in parts:
        renamed = {part.item: first.item, part.label: first.label, part.annotator: first.annotator}
        cells = {renamed.get(name, name): part.table.text(name) for name in part.table.columns}
        frames.append(pd.DataFrame(cells))
    lines = pd.concat(frames, ignore_index=True).fillna("")
    table = Table(dict(lines.items()), np.arange(1, len(lines) + 1), "answer")
    # Each copy of a labelling tool numbers the items anew, so then only their content names them.
    varies = Lines(table).varies
    for name in _contents(first.table):
        is_shared = name not in first.keys and all(name in frame for frame in frames)
        if is_shared and (varies(name, first.item) or varies(first.item, name)):
            table.columns[first.item] = texts(map(str, pd.factorize(lines[name])[0] + 1))
            break
    left_out = pd.DataFrame([part.left_out for part in parts]).sum()
    return replace(first, table=table, left_out={word: int(n) for word, n in left_out.items()})


def _with_own_annotators(files: dict[str, Answers]) -> list[Answers]:
    """Each copy of a labelling tool also numbers its users from 1."""
    authors = [author(name) for name in files]
    if len(set(authors)) < len(authors):  # as in ann/export.csv and bo/export.csv
        authors = list(files)
    people = [set(a.table.text(a.annotator)) if a.annotator else set() for a in files.values()]

    def names_nobody(own: set[str]) -> bool:
        is_only_user = len(own) == 1 and "".join(own).isdigit() and people.count(own) > 1
        return own <= {""} or is_only_user

    return [
        signed(answers, name) if names_nobody(own) else answers
        for name, answers, own in zip(authors, files.values(), people, strict=True)
    ]


def _contents(table: Table) -> list[str]:
    """The columns whose every cell is the item itself: its text, or the name of its file."""
    sample = table.sample()
    return [
        name
        for name in table.plain_names()
        if not suggests(name, "id", "maybe id", "housekeeping", "vote", "voter")
        and (sample.text(name) != "").all()
        and sample.text(name).is_unique
        and detect_kind(sample.columns[name]) in ("text", "identifier")
    ]


def turned(table: Table, options: ReadOptions) -> Answers | None:
    """Its answers, if the user says that the table is such a sheet, or the answers show it."""
    said = options.annotators_in_rows
    if not (_agrees_down_the_columns(table, options) if said is None else said):
        return None
    who = named(table, options.votes_annotator)
    items = [name for name in _item_columns(table) if name != who]
    if not items:
        raise LaloError(
            f"No columns share their answers, as the items' would. Clear "
            f"{how_to_set('annotators_in_rows')}, or check the header."
        )
    others = [name for name in table.plain_names() if name not in items]
    others = [name for name in others if not suggests(name, "housekeeping")]
    unique = [name for name in others if table.text(name).is_unique]
    who = who or next(iter([name for name in others if suggests(name, "person")] + unique), None)
    people = table.text(who) if who else texts(map(table.place, range(len(table))))
    rest = Table({"annotator": people}, table.lines, table.unit)
    long = melted(rest, {name: table.text(name) for name in items}, "item")
    return Answers(long, "item", "label", "annotator")


def _item_columns(table: Table) -> list[str]:
    """Those whose cells mostly occur in many other columns too, unlike a name or an age."""
    names = [name for name in table.plain_names() if not suggests(name, "person", "id")]
    cells = {name: [*filter(None, table.text(name).tolist())] for name in names}
    columns_with = Counter(cell for own in cells.values() for cell in set(own))
    return [
        name
        for name, own in cells.items()
        if sum(columns_with[cell] > 1 for cell in own) > len(own) / 2
    ]


def _agrees_down_the_columns(table: Table, options: ReadOptions) -> bool:
    """Numbers are left alone, since a column of measurements also agrees with itself."""
    is_chosen = options.candidates or options.annotators or options.votes_label or options.roles
    if is_chosen or len(table.columns) < MIN_ITEMS or len(table) < 2:
        return False
    if any(suggests(name, *LABEL_NAMES) for name in table.columns):
        return False
    sample = table.sample(SAMPLE_ROWS)
    items = _item_columns(sample)
    if len(items) < max(MIN_ITEMS, len(table.columns) / 2):
        return False
    cells = np.array([sample.text(name).tolist() for name in items], dtype=object)
    if not all(any(map(str.isalpha, cell)) for cell in pd.unique(cells.ravel()) if cell):
        return False
    down, across = voters.agreement(cells), voters.agreement(cells.T)
    return down > max(2 * across, 0)
