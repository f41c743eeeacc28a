"""A program that runs SciPy's reader of MATLAB v5 to v7, which crashes on some damaged files.

It imports nothing of LALO, so that it starts quickly. It reads the file from standard input, and
writes the variables to standard output.
"""

import io
import pickle
import sys

from scipy.io.matlab import loadmat

if __name__ == "__main__":
    data = sys.stdin.buffer.read()
    codec = "utf-16-le" if data[126:128] == b"IM" else "utf-16-be"  # the default keeps one byte
    pickle.dump(loadmat(io.BytesIO(data), uint16_codec=codec), sys.stdout.buffer)
