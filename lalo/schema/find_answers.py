"""Whether a file has one answer to a line, and which column names the item."""

from dataclasses import replace

from lalo.formats.names import given, hinted, suggests
from lalo.formats.parsing import is_fractional
from lalo.formats.table import Answers, Table
from lalo.messages import Question, count, quote
from lalo.options import NOT_GROUPED, ReadOptions, ask
from lalo.schema.draft import Draft
from lalo.schema.find_candidates import find_candidates
from lalo.schema.join import Link, link
from lalo.schema.lines import (
    Lines,
    annotator_column,
    label_column,
    lengthened,
    may_count,
    named,
    only,
    open_columns,
    possible_labels,
    preview,
    with_joined_item,
)
from lalo.schema.schema import Why

MIN_REPEATS = 0.2  # with no annotator in sight, fewer repeated ids than this are mistakes
# An annotator seldom gives one item the same answer twice, but often does so within a batch.
MAX_SAME_AGAIN = 0.2
MANY_MEASUREMENTS = 8  # more than an answer's own particulars: these lines describe things


def find_answers(table: Table, options: ReadOptions) -> Answers | None:
    """None for a table that has one row to a line."""
    table, parts = with_joined_item(table, options.votes_id)
    lines = Lines(table)
    if options.votes_id or options.votes_label or options.votes_annotator or options.votes_score:
        options = _with_roles(table, options)
        annotator = annotator_column(table, options)
        item = named(table, options.votes_id)
        item = item or only(table, _items(lines, annotator, options) or unique_items(lines), "id")
        label = label_column(lines, item, annotator, options)
        return Answers(table, item, label, annotator, keys=tuple(parts))
    names = table.plain_names()
    is_wide = not all(suggests(name, "person") for name in given(options, "annotator", names))
    if is_wide or len(given(options, "candidates", names)) > 1:
        return None
    return _detected(lines, _with_roles(table, options))


def tied_answers(table: Table, votes: Answers | Table, draft: Draft) -> tuple[Answers, Link]:
    """The answers of a second file. Their item is the column that ties them to ``table``."""
    options, id_name = draft.options, next(iter(draft.named("id")), None)
    asked = options.votes_id is not None
    if isinstance(votes, Answers):
        keys = [votes.item] if asked else _keys(votes.table, votes.annotator, votes.label)
        found = link(table, id_name, votes.table, keys, asked)
        tool_keys = tuple(name for name in (votes.item, *votes.keys) if name != found.votes_column)
        return replace(votes, item=found.votes_column, keys=tool_keys), found
    lines = votes if options.votes_label else lengthened(votes)
    lines, _ = with_joined_item(lines, options.votes_id)
    annotator, key = annotator_column(lines, options), named(lines, options.votes_id)
    keys = [key] if key else _keys(lines, annotator, named(lines, options.votes_label))
    found = link(table, id_name, lines, keys, asked)
    label = label_column(Lines(lines), found.votes_column, annotator, options)
    answers = Answers(lines, found.votes_column, label, annotator)
    return answers if asked else _unmixed(answers), found


def _keys(lines: Table, *taken: str | None) -> list[str]:
    free = open_columns(lines, *taken)
    return [name for name in free if suggests(name, "item") or not suggests(name, "vote")] or free


def has_repeated_items(table: Table) -> bool:
    try:
        answers = find_answers(table, ReadOptions())
    except Question as question:  # only answers leave the choice of a label open
        return question.option == "votes_label"
    return answers is not None and not table.text(answers.item).is_unique


def _with_roles(table: Table, options: ReadOptions) -> ReadOptions:
    """The roles id, candidates and annotator name the item, the answer and who gave it."""

    def first(role: str) -> str | None:
        return next(iter(given(options, role, table.plain_names())), None)

    return replace(
        options,
        votes_id=options.votes_id or first("id"),
        votes_label=options.votes_label or first("candidates"),
        votes_annotator=options.votes_annotator or first("annotator"),
    )


def _detected(lines: Lines, options: ReadOptions) -> Answers | None:
    table = lines.table
    has_person = table.plain_names("person")
    items = [options.votes_id] if options.votes_id else _items(lines, None, options, "id", "item")
    repeated = [name for name in items if lines.repeats(name) > 0]
    # Nothing else makes sense of a repeated id. Otherwise, candidates are taken at their word.
    must_group = any(name == options.votes_id or suggests(name, "id") for name in repeated)
    if not (has_person or repeated) or (not must_group and _lists_candidates(table, options)):
        return None
    try:
        annotator = annotator_column(table, options) if has_person else None
    except Question:
        if repeated:
            raise
        return None
    in_crowd = annotator is not None and suggests(annotator, "crowd member")
    if annotator is not None and not options.votes_id:
        items = _items(lines, annotator, options)
    if items and lines.repeats(items[0]) > 0:
        item = items[0]
        labels = _labels(lines, item, annotator, options)
        annotator = annotator or _slot(lines, item, labels)
        if labels and _is_grouped(lines, item, labels, annotator, must_group):
            item = only(table, items, "id")
            label = label_column(lines, item, annotator, options)
            return _unmixed(Answers(table, item, label, annotator))
    single = [options.votes_id] if options.votes_id else unique_items(lines)
    if not in_crowd or not single or options.votes_label:
        return None
    labels = possible_labels(lines, single[0], annotator)
    is_truth = labels == given(options, "truth", table.columns)
    if len(labels) != 1 or not suggests(labels[0], "vote") or is_truth:
        return None
    rest = [name for name in table.columns if name not in (*single, *labels)]
    has_features = not all(suggests(name, "voter", "housekeeping", "truth") for name in rest)
    if has_features and _holds_sets(table, annotator):
        return None
    return Answers(table, single[0], labels[0], annotator)


def _slot(lines: Lines, item: str, labels: list[str]) -> str | None:
    """A column, such as a job, that alone tells an item's lines apart says who answered."""
    others = [name for name in lines.table.columns if name not in (item, *labels)]
    varying = [name for name in others if lines.varies(name, item)]
    if not labels or len(varying) != 1 or lines.table.is_matrix(name := varying[0]):
        return None
    is_slot = lines.repeats(name) > 0.5 and not lines.repeats(item, name)
    is_slot = is_slot and not is_fractional(lines.table.sample().text(name))  # as a confidence is
    return name if is_slot and not may_count(lines.table, name) else None


def _unmixed(answers: Answers) -> Answers:
    """Ids may start again in each batch, and a file may hold several questions."""
    lines, item = Lines(answers.table), answers.item
    if (divider := lines.divider(item, answers.label, answers.annotator)) is None:
        return answers
    apart = f"Apart for each of {preview(lines.table, divider)}"
    doubt = f"Answers that share {quote(item)} but differ in {quote(divider)} seem unrelated."
    pooled = f"{count(lines.distinct(item), 'item')}: {preview(lines.table, item)}"
    raise ask("votes_id", "What makes one item?", {f"{divider},{item}": apart, item: pooled}, doubt)


def _labels(lines: Lines, item: str, annotator: str | None, options: ReadOptions) -> list[str]:
    if options.votes_label:
        return [options.votes_label]
    labels = possible_labels(lines, item, annotator)
    in_crowd = annotator is not None and suggests(annotator, "crowd member")
    return [
        name
        for name in labels
        if suggests(name, "vote")
        or (annotator and lines.varies(name, item))
        # A crowd may be unanimous, but then not about a measurement.
        or (in_crowd and not is_fractional(lines.table.sample().text(name)))
    ]


def _lists_candidates(table: Table, options: ReadOptions) -> bool:
    names = [name for name in table.columns if not suggests(name, "person")]
    is_wide = not options.votes_label and len(hinted(names, "numbered annotator")) > 1
    return is_wide or bool(hinted(names, "candidates", "guess"))


def _holds_sets(table: Table, annotator: str | None) -> bool:
    """Whether the table has candidates in any form but a column of single labels."""
    free = [name for name in table.columns if name != annotator]
    offer = find_candidates(table.sample(), free, set(), by_content=True)
    return offer is not None and (offer.why is not Why.NAME or len(offer.names) > 1)


def _is_grouped(
    lines: Lines, item: str, labels: list[str], annotator: str | None, must_group: bool
) -> bool:
    """Lines that share an item are answers, unless they differ as separate things would."""
    table = lines.table
    if annotator is None and lines.repeats(item) < MIN_REPEATS:
        return False
    if must_group and annotator is not None and lines.repeats(item) >= MIN_REPEATS:
        return True
    is_tally = annotator or not lines.repeats(item, *labels)  # a tally names a class once
    measurements = [
        name
        for name in table.columns
        if name not in (item, annotator, *labels)
        and not suggests(name, "id", "maybe id", "housekeeping", "voter", "truth")
        and (table.is_matrix(name) or not (is_tally and may_count(table, name)))
        and lines.varies(name, item)
        and not lines.describes(name, annotator)
    ]
    if not measurements:
        return True
    # One person's lines about an image are its objects.
    if lines.repeats(item) < MIN_REPEATS or (annotator and not lines.varies(annotator, item)):
        return False
    in_crowd = annotator is not None and suggests(annotator, "crowd member")
    are_particulars = suggests(item, "id", "item") and not _describe_things(table, measurements)
    if len(measurements) >= MANY_MEASUREMENTS or _holds_sets(table, annotator):
        if annotator is None or not are_particulars:
            return False
    elif in_crowd == are_particulars:  # both signs point the same way
        return in_crowd
    doubt = f"The lines that share a value of {quote(item)} could be answers about one item."
    items = f"{count(lines.distinct(item), 'item')}: {preview(table, item)}"
    choices = {item: items, NOT_GROUPED: f"{count(len(table), 'row')}, one to a line"}
    raise ask("votes_id", "Which column holds the item?", choices, doubt)


def _describe_things(table: Table, names: list[str]) -> bool:
    """An answer may come with a number of its own, such as its time, but seldom with several."""
    sample = table.sample()
    has_vector = any(map(sample.is_matrix, names))
    return has_vector or sum(is_fractional(sample.text(name)) for name in names) > 1


def unique_items(lines: Lines) -> list[str]:
    names = [name for name in lines.table.plain_names() if not suggests(name, "voter", "vote")]
    likely = hinted(names, "id", "item") + hinted(names, "maybe id", "id if unique")
    return [name for name in likely if not lines.repeats(name)][:1]


def _items(lines: Lines, annotator: str | None, options: ReadOptions, *meanings: str) -> list[str]:
    """The columns that could name the item, finest first. Several cut the lines differently."""
    table, names = lines.table, lines.table.plain_names()
    label = named(table, options.votes_label)
    other_roles = given(options, "ignored", names) + given(options, "feature", names)
    other_roles = [name for name in other_roles if not _has_prose(table, [name])]
    free = [
        name
        for name in table.plain_names(*meanings)
        if name not in (annotator, label, *other_roles)
        and not suggests(name, "voter", "truth", "about truth", "housekeeping")
        and (suggests(name, "item") or not suggests(name, "vote", "maybe candidates"))
    ]
    for tier in (("id", "item"), ("maybe id", "id if unique"), ()):
        names = hinted(free, *tier) if tier else free
        if not tier and unique_items(lines) and not _has_prose(table, names):
            break
        found = [name for name in names if _may_be_item(lines, name, annotator, "id" in tier)]
        if found:
            finest = max(found, key=lines.distinct)
            return [finest] + [name for name in found if tier and lines.varies(name, finest)]
    return []


def _has_prose(table: Table, names: list[str]) -> bool:
    sample = table.sample()
    return any(sample.text(name).str.count(" ").mean() > 2 for name in names)


def _may_be_item(lines: Lines, name: str, annotator: str | None, is_named: bool) -> bool:
    if is_named or not lines.repeats(name):
        return lines.repeats(name) > 0
    is_measured = is_fractional(lines.table.sample().text(name))
    if lines.distinct(name) == 1 or is_measured or lines.describes(name, annotator):
        return False
    answers = lines.table.plain_names("vote")
    return annotator is None or lines.repeats(name, annotator, *answers) <= MAX_SAME_AGAIN
