"""Files of named arrays: MATLAB v5 and v7.3, and NumPy's npz.

A variable comes back as an array, a sparse matrix, or a list of arrays (a cell array). The
fields of a struct become variables named ``struct.field``.
"""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from lalo.errors import LaloError
from lalo.io import limits
from lalo.io.source import damaged, open_zip
from lalo.wording import quote

MI_MATRIX, MI_COMPRESSED = 14, 15
MI_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}


def read_npz(data: bytes) -> dict[str, Any]:
    open_zip(data)
    variables = {}
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        for name in archive.files:
            try:
                variables[name] = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                raise LaloError(
                    f"The array {quote(name)} holds pickled objects, which can run code and are "
                    "never opened. Save it as numbers or strings, such as a 0/1 matrix."
                ) from error
    # A sparse matrix is stored as its parts: X_data, X_indices, X_indptr and X_shape.
    for stem in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        if all(stem + part in variables for part in ("data", "indices", "shape")):
            *parts, shape = (
                variables.pop(stem + p) for p in ("data", "indices", "indptr", "shape")
            )
            by_column = "csc" in str(variables.pop(stem + "format", ""))
            build = sparse.csc_array if by_column else sparse.csr_array
            variables[stem.rstrip("_.") or "matrix"] = _checked(build(tuple(parts), tuple(shape)))
    return variables


def read_matlab(data: bytes) -> dict[str, Any]:
    if data[124:126] in (b"\0\2", b"\2\0"):
        import h5py

        with h5py.File(io.BytesIO(data)) as file:
            return dict(_Hdf5(file).variables(file, ""))
    from scipy.io import loadmat

    _check_v5(data)
    with warnings.catch_warnings(action="ignore"):
        content = loadmat(io.BytesIO(data))
    named = ((name, value) for name, value in content.items() if not name.startswith("__"))
    return dict(pair for name, value in named for pair in _flatten(name, value))


def _checked(matrix: Any) -> sparse.csr_array:
    limits.check("rows", max(matrix.shape))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return sparse.csr_array(matrix)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if sparse.issparse(value):
        yield name, _checked(value)
    elif value.dtype.names:
        for field in value.dtype.names if value.size == 1 else ():
            if isinstance(inner := value.flat[0][field], np.ndarray) or sparse.issparse(inner):
                yield from _flatten(f"{name}.{field}", inner)
    elif value.dtype == object and value.size == 1:
        yield from _flatten(name, value.flat[0])
    elif value.dtype == object:
        cells = [cell for cell in value.ravel(order="F") if isinstance(cell, np.ndarray)]
        yield name, [_joined(cell.flat) if cell.dtype == object else cell for cell in cells]
    else:
        yield name, np.asarray(value)


def _joined(cells: Iterable[Any]) -> np.ndarray:
    """A cell array inside a cell, such as a row's class names, as one array."""
    return np.array([item for cell in cells for item in np.ravel(cell).tolist()], dtype=object)


def _check_v5(data: bytes) -> None:
    """Check sizes and element types first: SciPy trusts both, and can crash on a damaged file."""
    order = "<" if data[126:128] == b"IM" else ">"
    body = memoryview(data)[128:]
    size = 0
    for kind, content in _elements(body, order):
        if kind == MI_COMPRESSED:
            stream = zlib.decompressobj()
            for at in range(0, len(content), 2**14):
                size += len(stream.decompress(content[at : at + 2**14]))
                limits.check("bytes", size)
    for kind, content in _elements(body, order):
        if kind == MI_COMPRESSED:
            kind, content = next(_elements(memoryview(zlib.decompress(content)), order))
        if kind != MI_MATRIX:
            raise damaged("MATLAB")
        _check_matrix(content, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # a small element keeps its size and its value inside the tag
            yield kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if at + 8 + size > len(data):
            raise damaged("MATLAB")
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == MI_COMPRESSED else -size % 8)


def _check_matrix(content: memoryview, order: str) -> None:
    if not (parts := list(_elements(content, order))):
        return
    flags = struct.unpack_from(order + "I", parts[0][1])[0]
    array_class, is_complex = flags & 0xFF, bool(flags & 0x800)
    if 4 <= array_class <= 15:  # characters, sparse (5) and numbers: only plain elements
        expected = (6 if array_class == 5 else 4) + is_complex
        if len(parts) != expected or any(kind not in MI_PLAIN for kind, _ in parts):
            raise damaged("MATLAB")
    if array_class <= 15:
        shape = np.frombuffer(parts[1][1], order + "i4").tolist()
        if len(shape) < 2 or (array_class != 5 and math.prod(shape) > max(len(content), 1000)):
            raise damaged("MATLAB")
    for kind, inner in parts:
        if kind == MI_MATRIX:
            _check_matrix(inner, order)


class _Hdf5:
    """MATLAB v7.3 is HDF5 with reversed axes. Data that lives in other files is never followed."""

    def __init__(self, file: Any) -> None:
        self.file, self.size = file, 0

    def variables(self, group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name in group:
            if name.startswith("#") or (node := self._child(group, name)) is None:
                continue
            if "MATLAB_sparse" in node.attrs:
                if "data" in node:
                    parts = [self._read(self._child(node, p)) for p in ("data", "ir", "jc")]
                    shape = int(node.attrs["MATLAB_sparse"]), len(parts[2]) - 1
                    yield prefix + name, _checked(sparse.csc_array(tuple(parts), shape))
            elif hasattr(node, "keys"):
                yield from self.variables(node, f"{prefix}{name}.")
            elif node.dtype == object:
                yield prefix + name, [self._cell(cell) for cell in self._cells(node)]
            else:
                yield prefix + name, self._array(node)

    def _cells(self, node: Any) -> list[Any]:
        cells = (self.file[reference] for reference in self._read(node).ravel())
        return [cell for cell in cells if not hasattr(cell, "keys")]

    def _cell(self, node: Any) -> np.ndarray:
        if node.dtype == object:
            return _joined(self._array(cell) for cell in self._cells(node))
        return self._array(node)

    def _child(self, group: Any, name: str) -> Any:
        import h5py

        return group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None

    def _read(self, node: Any) -> np.ndarray:
        if node.external or node.is_virtual:
            raise LaloError("The file refers to data in other files. Save it again from MATLAB.")
        self.size += node.nbytes
        limits.check("bytes", self.size)
        return np.asarray(node[()])

    def _array(self, node: Any) -> np.ndarray:
        if node.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        values = self._read(node).T
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
        return values
