"""MATLAB files: v4 to v7 through SciPy, and v7.3 through h5py.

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
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lalo.errors import LaloError
from lalo.formats import limits
from lalo.formats.npz import sound
from lalo.wording import Remarks, listing

WORKER = Path(__file__).with_name("matlab_worker.py")
HEADER_BYTES, COMPRESSED = 128, 15  # the latter is the type of a compressed variable
CHUNK = 2**14  # expands to 17 MB at most


def read(data: bytes, remarks: Remarks) -> dict[str, Any]:
    from scipy.io.matlab import loadmat, matfile_version

    version, _ = matfile_version(io.BytesIO(data))  # 0 is v4, 1 is v5 to v7, and 2 is v7.3
    if version == 2:
        import h5py

        with h5py.File(io.BytesIO(data)) as file:
            return dict(_Hdf5(file).variables(file, ""))
    with warnings.catch_warnings(action="ignore"):
        content = _from_worker(data) if version == 1 else loadmat(io.BytesIO(data))
    if lost := [name for name, value in content.items() if value is None]:
        remarks.warn(f"Left out the text in {listing(lost)}. To keep it, save the file with -v7.3.")
    named = ((name, value) for name, value in content.items() if not name.startswith("__"))
    return dict(pair for name, value in named for pair in _flatten(name, value))


def _from_worker(data: bytes) -> dict[str, Any]:
    _check_size(data)
    worker = subprocess.run([sys.executable, "-P", WORKER], input=data, capture_output=True)
    if worker.returncode:
        said = worker.stderr.decode(errors="replace").splitlines()
        raise ValueError(said[-1] if worker.returncode == 1 and said else "the reader crashed")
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
        yield name, [_joined(cell.flat) if cell.dtype == object else cell for cell in cells]
    else:
        yield name, np.asarray(value)


def _joined(cells: Iterable[Any]) -> np.ndarray:
    """A cell array inside a cell, such as a row's class names, as one array."""
    return np.array([item for cell in cells for item in np.ravel(cell).tolist()], dtype=object)


class _Hdf5:
    """MATLAB v7.3 is HDF5 with reversed axes. Data that lives in other files is never followed."""

    def __init__(self, file: Any) -> None:
        self.file, self.size = file, 0

    def variables(self, group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name, node in self._children(group).items():
            if "MATLAB_sparse" in node.attrs:
                if "data" in (parts := self._children(node)):
                    values, rows, starts = (self._read(parts[p]) for p in ("data", "ir", "jc"))
                    shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
                    yield prefix + name, sound(sparse.csc_array((values, rows, starts), shape))
            elif hasattr(node, "keys"):
                yield from self.variables(node, f"{prefix}{name}.")
            elif node.dtype == object:
                yield prefix + name, self._cells(node)
            else:
                yield prefix + name, self._array(node)

    def _children(self, group: Any) -> dict[str, Any]:
        import h5py

        own = (name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink))
        return {name: group[name] for name in own if not name.startswith("#")}

    def _cells(self, node: Any) -> list[np.ndarray]:
        cells = (self.file[reference] for reference in self._read(node).ravel())
        return [self._array(cell) for cell in cells if not hasattr(cell, "keys")]

    def _array(self, node: Any) -> np.ndarray:
        if node.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        if node.dtype == object:
            return _joined(self._cells(node))
        values = self._read(node).T
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            codec = "utf-32" if values.itemsize == 4 else "utf-16"
            return np.array([line.tobytes().decode(codec, "replace") for line in values])
        return values

    def _read(self, node: Any) -> np.ndarray:
        if node.external or node.is_virtual:
            raise LaloError("The file refers to data in other files. Save it again from MATLAB.")
        self.size += node.nbytes
        limits.check("bytes", self.size)
        values = np.asarray(node[()])
        is_complex = values.dtype.names == ("real", "imag")
        return values["real"] + 1j * values["imag"] if is_complex else values
