"""Make a ``Dataset`` of a table whose columns have their roles."""

from dataclasses import replace

import numpy as np

from lalo.data.beside import warn_if_unrelated
from lalo.data.media_use import choose_uses, find_media, name_rows_by_file
from lalo.data.rows import Rows
from lalo.dataset import Dataset
from lalo.features.media.columns import Media
from lalo.features.preparation import Preparation
from lalo.formats import limits
from lalo.messages import LaloError
from lalo.schema.classes import strings
from lalo.schema.ids import read_truth, row_ids
from lalo.schema.kinds import detect_kinds
from lalo.schema.leaks import drop_leaks
from lalo.schema.schema import Gaps, Why


def assemble(rows: Rows) -> Dataset:
    table, candidates, roles = rows.table, rows.candidates, rows.draft
    options, remarks = roles.options, roles.remarks
    assert candidates is not None
    classes, n_listed = candidates.classes, candidates.mask.shape[1]
    if rows.arrays is None:
        name_rows_by_file(table, roles)
    ids = row_ids(table, roles)
    if rows.arrays is None:
        truth = read_truth(table, roles.schema(), classes, remarks)
        drop_leaks(table, roles, candidates, truth)
    else:
        truth = rows.arrays.truth
    limits.check("rows", len(table))
    limits.check("values", len(table) * len(classes.names))
    if not candidates.mask.any() and not (options.ask and n_listed):
        raise LaloError(
            "No row has a candidate. Fill them in, or check which column has that role."
        )
    # Classes that only the truth names come last, and are candidates nowhere.
    mask = np.pad(candidates.mask, ((0, 0), (0, len(classes.names) - n_listed)))
    empty = ~mask.any(axis=1)
    mask[empty, :n_listed] = True
    detect_kinds(table, roles)
    media, has_votes = find_media(table, roles), bool(candidates.votes or options.ask)
    uses = choose_uses(media, table, roles, has_votes)
    encoded_later = {use.column for use in uses if use.model is not None}
    kinds = {name: kind for name, kind in roles.schema().kinds.items() if name not in encoded_later}
    preparation, X = Preparation.fit_transform(table, kinds, options, remarks)
    if not X.shape[1] and not encoded_later:
        if not has_votes:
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
        gaps=Gaps(int(empty.sum()), table.place(empty.argmax())) if empty.any() else None,
        decimal=preparation.learned("decimal") or options.decimal,
        date_order=preparation.learned("order"),
        media=uses,
    )
    names = strings(classes.names)
    table = replace(table, blobs={})  # the media hold them now
    data = Dataset(X, mask, names, ids, truth, table, preparation, candidates.votes, schema=schema)
    data = replace(data, remarks=remarks, media=Media(tuple(media)) if media else None)
    if (arrays := rows.arrays) is not None:
        holdout = arrays.holdout and (preparation.transform(arrays.holdout[0]), arrays.holdout[1])
        data = replace(data, holdout=holdout, folds=tuple(arrays.folds))
    warn_if_unrelated(data)
    return data
