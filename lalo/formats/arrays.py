"""Files of named arrays: NumPy's, MATLAB's v4 to v7 through SciPy, and its v7.3 through h5py.

A variable comes back as an array, a sparse matrix, or a list of arrays (a cell array). The
fields of a struct become variables named ``struct.field``.

pymatreader would do this walk, but it follows links into other files and reads without a limit.
"""

import io
import pickle
import struct
import subprocess
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lalo.formats import limits
from lalo.formats.source import NPY, open_zip
from lalo.messages import LaloError

WORKER = Path(__file__).with_name("matlab_worker.py")
HEADER_BYTES, COMPRESSED = 128, 15  # the latter is the type of a compressed variable
SPARSE_PARTS = ("data", "indices", "indptr", "shape")  # in an npz file, as X_data and so on
CHUNK = 2**14  # expands to 17 MB at most


def read_matlab(data: bytes) -> dict[str, Any]:
    from scipy.io.matlab import loadmat, matfile_version

    version, _ = matfile_version(io.BytesIO(data))  # 0 is v4, 1 is v5 to v7, and 2 is v7.3
    if version == 0:
        with warnings.catch_warnings(action="ignore"):
            content = loadmat(io.BytesIO(data))
    else:
        content = _from_worker(data) if version == 1 else _Hdf5(data).variables()
    named = ((name, value) for name, value in content.items() if not name.startswith("__"))
    return dict(pair for name, value in named for pair in _flatten(name, value))


def _from_worker(data: bytes) -> dict[str, Any]:
    _check_size(data)
    worker = subprocess.run([sys.executable, "-P", WORKER], input=data, capture_output=True)
    if worker.returncode:
        raise LaloError(
            "The MATLAB file could not be read. If it is cut short or altered, download it again. "
            "If it holds text with an emoji, save it with -v7.3, or with only the data."
        )
    return pickle.loads(worker.stdout)  # the worker's own output, and not the user's file


def _check_size(data: bytes) -> None:
    """Measure the compressed variables without keeping them."""
    tag = "<II" if data[126:HEADER_BYTES] == b"IM" else ">II"
    end, total = HEADER_BYTES, 0
    while end < len(data):
        kind, size = struct.unpack_from(tag, data, end)
        start, end = end + 8, end + 8 + size
        stream = zlib.decompressobj()
        for at in range(start, min(end, len(data)), CHUNK) if kind == COMPRESSED else ():
            total += len(stream.decompress(data[at : min(at + CHUNK, end)]))
            limits.check("bytes", total)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if sparse.issparse(value):
        yield name, sound(value)
    elif not isinstance(value, np.ndarray):  # SciPy gives None for struct()
        return
    elif value.dtype.names:
        for field in value.dtype.names if value.size == 1 else ():
            yield from _flatten(f"{name}.{field}", value.flat[0][field])
    elif value.dtype == object and value.size == 1:
        yield from _flatten(name, value.flat[0])
    elif value.dtype == object:
        cells = [cell for cell in value.ravel(order="F") if isinstance(cell, np.ndarray)]
        yield name, [_joined(cell) if cell.dtype == object else cell for cell in cells]
    else:
        yield name, np.asarray(value)


def _joined(cells: np.ndarray) -> np.ndarray:
    """A cell array inside a cell, such as a row's class names, as one array."""
    return np.array([item for cell in cells.flat for item in np.ravel(cell).tolist()], dtype=object)


class _Hdf5:
    """MATLAB v7.3 is HDF5 with reversed axes. Data that lives in other files is never followed."""

    def __init__(self, data: bytes) -> None:
        import h5py

        self.file, self.size = h5py.File(io.BytesIO(data)), 0

    def variables(self) -> dict[str, Any]:
        """In the forms that SciPy gives for the earlier versions."""
        nodes: dict[str, Any] = {}
        variables = {}
        with self.file:
            self.file.visititems(nodes.__setitem__)  # this follows no links
            for path, node in nodes.items():
                name = path.replace("/", ".")
                if path.startswith("#") or "MATLAB_sparse" in node.parent.attrs:
                    continue
                if "MATLAB_sparse" not in node.attrs:
                    variables[name] = self._value(node)
                elif f"{path}/data" in nodes and not nodes[f"{path}/data"].dtype.names:  # real
                    parts = tuple(self._value(nodes[f"{path}/{p}"]) for p in ("data", "ir", "jc"))
                    shape = int(node.attrs["MATLAB_sparse"]), len(parts[-1]) - 1
                    variables[name] = sparse.csc_array(parts, shape)
        return variables

    def _value(self, node: Any) -> Any:
        if hasattr(node, "keys"):  # a struct, whose fields are visited on their own
            return None
        if node.external or node.is_virtual:
            raise LaloError("The file refers to data in other files. Save it again from MATLAB.")
        if node.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        self.size += node.nbytes
        limits.check("bytes", self.size)
        values = np.asarray(node[()]).T
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            codec = "utf-32" if values.itemsize == 4 else "utf-16"
            return np.array([line.tobytes().decode(codec, "replace") for line in values])
        if values.dtype == object:  # a cell array holds references
            for at, reference in np.ndenumerate(values):
                values[at] = self._value(self.file[reference])
        return values


def read_npz(data: bytes) -> dict[str, Any]:
    if data.startswith(NPY):
        return {"array": np.load(io.BytesIO(data), allow_pickle=False)}
    open_zip(data)  # checks the size
    try:
        variables = dict(np.load(io.BytesIO(data), allow_pickle=False))
    except ValueError as error:
        raise LaloError(
            "An array is damaged, or holds pickled objects, which can run code and are never "
            "opened. Save it as numbers or strings, such as a 0/1 matrix."
        ) from error
    for stem in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        if all(stem + part in variables for part in SPARSE_PARTS):
            *parts, shape = (variables.pop(stem + part) for part in SPARSE_PARTS)
            by_column = "csc" in str(variables.pop(stem + "format", ""))
            build = sparse.csc_array if by_column else sparse.csr_array
            variables[stem.rstrip("_.") or "matrix"] = sound(build(tuple(parts), tuple(shape)))
    return variables


def sound(matrix: Any) -> sparse.csr_array:
    """A sparse matrix from a file. SciPy trusts its indices, and crashes on wrong ones."""
    height, width = matrix.shape
    limits.check("rows", height)
    if width > limits.LIMITS["rows"]:  # otherwise it may be rows, in a matrix that lies sideways
        limits.check("sparse columns", width)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # not checked above if it ends in 0
            raise ValueError("the parts of a sparse matrix do not fit")
    return sparse.csr_array(matrix)
