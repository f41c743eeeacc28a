"""Small pieces that the stored parts share."""

from collections.abc import Iterable

from scipy import sparse

from lalo.project.storage.archive import Document


def pick(source: object, keys: Iterable[str]) -> Document:
    """These attributes of a record, or those of these keys that a stored object has.

    A key that is absent keeps its default, which lets later releases add some.
    """
    if isinstance(source, dict):
        return {key: source[key] for key in keys if key in source}
    return {key: getattr(source, key) for key in keys}


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("the stored values do not belong together")


def from_matrix(matrix: sparse.csr_array) -> Document:
    return pick(matrix, ("shape", "data", "indices", "indptr"))


def to_matrix(stored: Document) -> sparse.csr_array:
    parts = stored["data"], stored["indices"], stored["indptr"]
    matrix = sparse.csr_array(parts, tuple(stored["shape"]))
    matrix.check_format(full_check=True)
    return matrix
