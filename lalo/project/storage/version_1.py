"""Values to zip members and back: JSON for structure, .npy for arrays. Nothing is pickled."""

import dataclasses
import io
import json
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from lalo.data.dataset import Dataset, strings
from lalo.data.generate import Noise
from lalo.data.origin import Origin
from lalo.encoders.preparation import Preparation, Step
from lalo.io.options import ReadOptions
from lalo.io.source import Source
from lalo.io.table import Table
from lalo.models.fitting import Result
from lalo.models.scaling import Scaling
from lalo.models.settings import Settings
from lalo.progress import Step as Iteration
from lalo.review.audit import Audit
from lalo.review.decisions import Action, Decisions
from lalo.schema.report import Column, Report
from lalo.solver.geometry import Axes
from lalo.solver.history import Frame, History
from lalo.solver.kernel import Predictor
from lalo.solver.solve import Solution
from lalo.solver.support import Support
from lalo.votes import Votes

# These names and their classes' fields are the stored format. A new field needs a default;
# any other change needs a new format version and a migration.
RECORDS: dict[str, type] = {
    "action": Action, "audit": Audit, "axes": Axes, "column": Column, "dataset": Dataset,
    "decisions": Decisions, "feature": Step, "frame": Frame, "history": History,
    "iteration": Iteration, "noise": Noise, "options": ReadOptions, "origin": Origin,
    "predictor": Predictor, "preparation": Preparation, "report": Report, "result": Result,
    "scaling": Scaling, "settings": Settings, "solution": Solution, "source": Source,
    "support": Support, "table": Table, "votes": Votes,
}  # fmt: skip
_NAMES = {kind: name for name, kind in RECORDS.items()}


class Writer:
    """Encodes values as JSON, and puts their arrays into the archive under ``folder``."""

    def __init__(self, archive: zipfile.ZipFile, folder: str) -> None:
        self.archive, self.folder, self.count = archive, folder, 0

    def _name(self, suffix: str) -> str:
        self.count += 1
        return f"{self.folder}/{self.count}.{suffix}"

    def _bytes(self, data: Any, suffix: str, compress: bool = True) -> str:
        name = self._name(suffix)
        self.archive.writestr(
            name, data, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED, 1
        )
        return name

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            items = [self.encode(item) for item in value]
            return items if isinstance(value, list) else {"type": "tuple", "items": items}
        if isinstance(value, dict):
            return {
                "type": "map",
                "items": [[key, self.encode(item)] for key, item in value.items()],
            }
        if isinstance(value, bytes):
            return {"type": "bytes", "member": self._bytes(value, "bin")}
        if isinstance(value, pd.Series):
            if value.dtype.kind in "iuf":
                return {"type": "numbers", "values": self.encode(value.to_numpy())}
            table, sink = pa.table({"text": pa.array(value, pa.large_string())}), io.BytesIO()
            with pa.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            return {"type": "text", "member": self._bytes(sink.getvalue(), "arrow")}
        if sparse.issparse(value):
            parts = [self.encode(part) for part in (value.data, value.indices, value.indptr)]
            return {"type": "csr", "parts": parts, "shape": [int(n) for n in value.shape]}
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {
                    "type": "strings",
                    "member": self._bytes(json.dumps(value.tolist()), "json"),
                }
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {
                "type": "array",
                "member": self._bytes(buffer.getvalue(), "npy", value.dtype.kind != "f"),
            }
        fields = {f.name: self.encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"type": _NAMES[type(value)], "fields": fields}


def decode(value: Any, archive: zipfile.ZipFile) -> Any:
    """The reverse of ``Writer.encode``. It builds nothing but arrays and the ``RECORDS``."""
    if isinstance(value, list):
        return [decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "tuple":
            return tuple(decode(value["items"], archive))
        case "map":
            return {key: decode(item, archive) for key, item in value["items"]}
        case "bytes":
            return archive.read(value["member"])
        case "array":
            return np.load(io.BytesIO(archive.read(value["member"])), allow_pickle=False)
        case "strings":
            return strings([str(item) for item in json.loads(archive.read(value["member"]))])
        case "numbers":
            return pd.Series(decode(value["values"], archive))
        case "text":
            table = pa.ipc.open_stream(archive.read(value["member"])).read_all()
            table.validate(full=True)
            return pd.Series(table["text"], dtype="str")
        case "csr":
            matrix = sparse.csr_array(tuple(decode(value["parts"], archive)), tuple(value["shape"]))
            matrix.check_format(full_check=True)
            return matrix
    return RECORDS[value["type"]](
        **{name: decode(item, archive) for name, item in value["fields"].items()}
    )
