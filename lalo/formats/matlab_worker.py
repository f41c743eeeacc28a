"""A program that runs SciPy's reader of MATLAB v5 to v7, which crashes on some damaged files.

It imports nothing of LALO, so that it starts quickly. It reads the file from standard input, and
writes the variables to standard output, with None for a text that SciPy cannot read.
"""

import io
import pickle
import sys
from typing import Any

from scipy.io.matlab import loadmat, varmats_from_mat, whosmat


def variables(data: bytes) -> dict[str, Any]:
    codec = "utf-16-le" if data[126:128] == b"IM" else "utf-16-be"  # the default keeps one byte
    found: dict[str, Any] = {}
    for name, file in varmats_from_mat(io.BytesIO(data)):
        try:
            found |= loadmat(file, uint16_codec=codec)
        except TypeError:  # MATLAB counts an emoji as two characters, and SciPy finds only one
            if whosmat(file)[0][2] != "char":
                sys.exit(f"{name} is damaged, or has text that needs save -v7.3")
            found[name] = None
    return found


if __name__ == "__main__":
    pickle.dump(variables(sys.stdin.buffer.read()), sys.stdout.buffer)
