"""Make a ``Dataset`` of a table whose columns have their roles."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lalo.data.media_use import choose_uses, find_media, name_rows_by_file
from lalo.dataset import Dataset, described
from lalo.errors import LaloError
from lalo.features.media.columns import Media
from lalo.features.preparation import Preparation
from lalo.formats import limits
from lalo.formats.table import Table
from lalo.options import ReadOptions, how_to_set
from lalo.schema.candidates import Candidates
from lalo.schema.classes import Classes, strings
from lalo.schema.draft import Draft
from lalo.schema.ids import read_truth, row_ids
from lalo.schema.kinds import detect_kinds
from lalo.schema.leaks import drop_leaks
from lalo.schema.schema import Gaps, Why
from lalo.wording import Remarks, listing, quote

LIST_PIECE = re.compile(r"""[\[{(]\s*["']|["']\s*[\]}):]|^: |^[\[{][^\]}]*$|^[^\[{]*[\]}]$""")
PIECES_SHARE = 0.25  # a few real names have brackets or quotes, but not this many
JSON_PIECE = re.compile(r"""^[\[{]+\s*["']|["']\s*:\s*["'\[{]|["']\s*[\]}]+$""")


def labelled(
    table: Table, candidates: Candidates, roles: Draft, options: ReadOptions, remarks: Remarks
) -> Dataset:
    """The steps that remain once a table's candidates are known."""
    name_rows_by_file(table, roles, options)
    ids = row_ids(table, roles)
    truth = read_truth(table, roles, candidates, options, remarks)
    drop_leaks(table, roles, candidates, truth, remarks)
    return assemble(table, ids, candidates, truth, roles, options, remarks)


def assemble(
    table: Table,
    ids: NDArray,
    candidates: Candidates,
    truth: NDArray | None,
    roles: Draft,
    options: ReadOptions,
    remarks: Remarks,
) -> Dataset:
    classes, n_listed = candidates.classes, candidates.mask.shape[1]
    limits.check("rows", len(table))
    limits.check("values", len(table) * len(classes.names))
    if not candidates.mask.any():
        raise LaloError(
            "No row has a candidate. Fill them in, or check which column has that role."
        )
    # Classes that only the truth names come last, and are candidates nowhere.
    mask = np.pad(candidates.mask, ((0, 0), (0, len(classes.names) - n_listed)))
    empty = ~mask.any(axis=1)
    mask[empty, :n_listed] = True
    _check_class_names(classes, options, remarks)
    detect_kinds(table, roles, options)
    media = find_media(table, roles, options)
    uses = choose_uses(media, table, roles, options, candidates.votes is not None, remarks)
    encoded_later = {use.column for use in uses if use.model is not None}
    kinds = {name: kind for name, kind in roles.schema().kinds.items() if name not in encoded_later}
    preparation, X = Preparation.fit_transform(table, kinds, options, remarks)
    if not X.shape[1] and not encoded_later:
        if candidates.votes is None:
            raise LaloError(
                "The feature columns hold nothing that rows have in common. Add columns that "
                "describe the rows."
                if roles.named("feature")
                else "No feature columns were found. LALO needs columns that describe the rows: "
                "add some, or give a column the role “feature” (--role COLUMN=feature)."
            )
        roles.give(roles.named("feature"), "ignored", Why.RARELY_REPEATS)
        preparation = Preparation(())
        remarks.note("There are no features, so the labels come from the votes alone.")
    schema = replace(
        roles.schema(),
        form=candidates.form,
        label_separator=candidates.separator,
        vote_table=candidates.vote_table,
        gaps=Gaps(int(empty.sum()), table.place(empty.argmax())) if empty.any() else None,
        decimal=preparation.learned("decimal") or options.decimal,
        date_order=preparation.learned("order"),
        media=uses,
        no_answer=options.no_answer,
        merge_case=options.merge_case,
    )
    names = strings(classes.names)
    table = replace(table, blobs={})  # the media hold them now
    data = Dataset(
        X, mask, names, ids, truth, table, preparation, candidates.votes, remarks=remarks
    )
    return described(replace(data, media=Media(tuple(media)) if media else None), schema)


def _check_class_names(classes: Classes, options: ReadOptions, remarks: Remarks) -> None:
    broken = [name for name in classes.names if JSON_PIECE.search(name)]
    if broken and options.label_separator != "none":
        raise LaloError(
            f"{listing(broken, 3)} would become classes, but look like pieces of JSON. Write the "
            'cells as cat|dog or ["cat", "dog"]. If they are names, set '
            f"{how_to_set('label_separator')} to “none”."
        )
    if groups := classes.lookalikes():
        shown = "; ".join(" and ".join(map(quote, group)) for group in groups[:4])
        remarks.warn(
            f"Some classes differ only in case, spacing or “.0”: {shown}. To make them one, set "
            f"{how_to_set('merge_case')}."
        )
    pieces = [name for name in classes.names if LIST_PIECE.search(name)]
    if len(pieces) > max(1, PIECES_SHARE * len(classes.names)):
        remarks.warn(
            f"Classes such as {listing(pieces, 3)} look like pieces of a list in a form that is "
            'not known. If so, write the cells as cat|dog or ["cat", "dog"].'
        )
