"""A frame as a file in each format, written by that format's own library."""

import gzip
import io
import json

import arff
import h5py
import numpy as np
import openpyxl
from scipy import sparse
from scipy.io import savemat


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    return saved(book.save)


def to_arff(frame):
    kinds = [(name, "REAL" if frame[name].dtype.kind == "f" else "STRING") for name in frame]
    rows = [",".join(map(_arff_cell, row)) for row in frame.to_numpy().tolist()]
    return (arff.dumps({"relation": "r", "attributes": kinds}) + "\n".join(rows)).encode()


def _arff_cell(value):
    """liac-arff's own writer leaves braces unquoted, and so cannot read them back."""
    if not isinstance(value, str):
        return "?" if value is None or value != value else str(value)
    written = arff.encode_string(value)
    return written if written.startswith("'") else f"'{written}'"


def npz(**arrays):
    return saved(lambda file: np.savez(file, **arrays))


def mat5(compress=False, **variables):
    return saved(lambda file: savemat(file, variables, do_compression=compress))


def mat4(**variables):
    return saved(lambda file: savemat(file, variables, format="4"))


def mat73(**variables):
    def put(group, name, value):
        if isinstance(value, dict):
            inner = group.create_group(name)
            for pair in value.items():
                put(inner, *pair)
        elif sparse.issparse(value):
            inner, value = group.create_group(name), sparse.csc_array(value)
            inner.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            inner["data"], inner["ir"], inner["jc"] = (
                value.data.view([("real", "f8"), ("imag", "f8")])
                if value.dtype.kind == "c"
                else value.data,
                value.indices.astype("u8"),
                value.indptr.astype("u8"),
            )
        elif isinstance(value, str):
            group[name] = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
            group[name].attrs["MATLAB_class"] = np.bytes_("char")
        elif np.asarray(value).dtype == object:
            store = group.file.require_group("#refs#")
            cells = group.create_dataset(name, value.T.shape, h5py.ref_dtype)
            for at, cell in np.ndenumerate(value.T):
                put(store, key := str(len(store)), cell)
                cells[at] = store[key].ref
        else:
            group[name] = np.atleast_2d(value).T * 1

    def write(buffer):
        with h5py.File(buffer, "w", userblock_size=512) as file:
            for pair in variables.items():
                put(file, *pair)

    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + saved(write)[128:]


WRITERS = {
    "a.csv": lambda f: f.to_csv(index=False).encode(),
    "a.tsv.gz": lambda f: gzip.compress(f.to_csv(index=False, sep="\t").encode(), mtime=0),
    "a.xlsx": lambda f: xlsx(data=[list(f), *f.to_numpy().tolist()]),
    "a.parquet": lambda f: f.to_parquet(),
    "a.jsonl": lambda f: "\n".join(map(json.dumps, f.to_dict("records"))).encode(),
    "a.json": lambda f: json.dumps(f.to_dict("records"), indent=1).encode(),
    "a.arff": to_arff,
    "a.npz": lambda f: npz(
        id=f["id"].to_numpy(str),
        X=f.filter(like="x").to_numpy(),
        candidates=f["candidates"].to_numpy(str),
        truth=f["truth"].to_numpy(str),
    ),
}
