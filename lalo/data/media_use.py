"""Which columns are shown as pictures or sound, and which a pretrained model encodes."""

from lalo.features.batches import NOUNS
from lalo.features.embedding import none_usable
from lalo.features.encoders import matrix_in
from lalo.features.hub import DEFAULT_MODEL, HOW_TO_INSTALL, has_extra, model_name
from lalo.features.media.columns import MediaColumn, blobs_of, column_of
from lalo.features.media.faults import tell_of
from lalo.formats.names import find_one, matching
from lalo.formats.table import Table
from lalo.messages import LaloError, quote
from lalo.options import MEDIA_KINDS
from lalo.schema.draft import Draft
from lalo.schema.schema import MediaUse, Why

NO_MODEL = "none"
LABEL_ROLES = ("candidates", "annotator", "truth")
# A table with this many numbers to a row already describes its media. Fewer are their metadata.
EMBEDDING_WIDTH = 64


def find_media(table: Table, roles: Draft) -> list[MediaColumn]:
    """The columns of bytes, and those that name files. A kind that the user chose stands."""
    kinds, embedded = _by_column(roles.options.kinds, table), blobs_of(table)
    chosen = {name: kind for name, kind in kinds.items() if kind in MEDIA_KINDS}
    # Hugging Face writes a file's old path beside its bytes.
    others = {*kinds, *(f"{name}.path" for name in embedded)} - set(chosen)
    plain = set(table.plain_names()) - others
    names = [name for name in roles.named("feature", "id", "group", "ignored") if name in plain]
    found = [column_of(table, name, roles.files, chosen.get(name)) for name in (*embedded, *names)]
    return [column for column in found if column is not None]


def name_rows_by_file(table: Table, roles: Draft) -> None:
    """Where the files are all that describes the rows, their names make the best ids."""
    features = roles.named("feature")
    if roles.named("id") or len(features) != 1 or _has_chosen_role(features[0], "feature", roles):
        return
    for column in find_media(table, roles):
        is_distinct = column.cells.is_unique and (column.cells != "").all()
        if [column.name] == features and is_distinct and column.is_found and not column.embedded:
            roles.give(features, "id", Why.UNIQUE)


def will_encode(table: Table, roles: Draft) -> bool:
    """Whether a table without other features gets some from a model."""
    return bool(table.blobs or _models(find_media(table, roles), table, roles, has_extra()))


def choose_uses(
    columns: list[MediaColumn], table: Table, roles: Draft, has_votes: bool
) -> tuple[MediaUse, ...]:
    """Call this once the features have their kinds. An encoded column's kind is set here."""
    options, remarks = roles.options, roles.remarks
    for name in (*options.kinds, *options.encoders):
        find_one(name, blobs_of(table) | table.columns)  # refuses a name that no column has
    is_needed = not has_votes and not roles.named("feature")
    by_default = bool(columns) and not _has_embedding(table, roles)
    models = _models(columns, table, roles, by_default)
    if not has_extra() and not is_needed and models:
        models = _models(columns, table, roles, by_default=False)
        (remarks.note if has_votes else remarks.warn)(
            f"To let the pictures or clips count too, {HOW_TO_INSTALL}."
        )
    kinds = {column.name: column.kind for column in columns}
    for name in models:
        if name in roles.named("feature", "ignored"):
            is_chosen = roles.columns[name].why is Why.CHOSEN
            roles.give([name], "feature", Why.CHOSEN if is_chosen else Why.DEFAULT)
            roles.set_kind(name, kinds.get(name, "text"))
    for column in columns:
        if not column.is_found:
            if column.name in models or (is_needed and not models):
                raise none_usable(column)
            (remarks.note if options.media is None else remarks.warn)(
                f"Column {quote(column.name)} names {NOUNS[column.kind]}s that were not found. To "
                "use them, give their folder or zip archive (--media)."
            )
        elif column.name not in models:  # encoding tells of the others, and also finds damage
            tell_of(column.bad_files(decode=False), table, remarks)
    for name, (label, _) in blobs_of(table).items():
        if name not in kinds:
            remarks.warn(f"Left out {quote(label)}, which holds neither pictures nor sound.")
    kinds |= {name: "text" for name in models if name not in kinds}
    return tuple(MediaUse(name, kind, models.get(name)) for name, kind in kinds.items())


def _has_embedding(table: Table, roles: Draft) -> bool:
    kinds = roles.schema().kinds
    widths = [matrix_in(table, name).shape[1] for name, kind in kinds.items() if kind == "vector"]
    return sum(widths) + list(kinds.values()).count("number") >= EMBEDDING_WIDTH


def _models(
    columns: list[MediaColumn], table: Table, roles: Draft, by_default: bool
) -> dict[str, str]:
    """The model for each column that the user wants encoded, and ``by_default`` for all media."""
    kinds, chosen = {c.name: c.kind for c in columns}, _by_column(roles.options.kinds, table)
    wanted = {
        column.name: DEFAULT_MODEL
        for column in columns
        if column.name in chosen
        or (column.is_found and (by_default or _has_chosen_role(column.name, "feature", roles)))
    }
    if (asked := roles.options.ask) and roles.options.ask_server is None and not columns:
        wanted = {name: asked for name, kind in roles.schema().kinds.items() if kind == "text"}
    models = {}
    for name, model in (wanted | _by_column(roles.options.encoders, table)).items():
        if model == NO_MODEL or _has_chosen_role(name, "ignored", roles):
            continue
        is_text = name in table.plain_names() and table.columns[name].dtype.kind not in "iuf"
        if name in roles.named(*LABEL_ROLES) or not (name in kinds or is_text):
            raise LaloError(
                f"Column {quote(name)} holds no pictures, clips or text that describe the rows, "
                "so it takes no encoder. Choose another column."
            )
        models[name] = model_name(str(model), kinds.get(name, "text"))
    return models


def _has_chosen_role(name: str, role: str, roles: Draft) -> bool:
    return name in roles.named(role) and roles.columns[name].why is Why.CHOSEN


def _by_column(given: dict[str, str], table: Table) -> dict[str, str]:
    """Before two files are joined, an option may name a column of the other."""
    names = blobs_of(table) | table.columns
    return {column: value for name, value in given.items() for column in matching(name, names)}
