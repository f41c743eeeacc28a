"""The yardstick for speed: LALO in plain dense NumPy, sharing no code with the package.

One float64 Cholesky factor made in place, the projection solver, 50 iterations.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.neighbors import NearestNeighbors


def project(V: NDArray, Y: NDArray) -> NDArray:
    """Project each row of V onto the simplex of its candidates."""
    ordered = -np.sort(np.where(Y, -V, 1e9), axis=1)
    levels = (np.cumsum(ordered, axis=1) - 1) / np.arange(1, V.shape[1] + 1)
    level = levels[np.arange(len(V)), (ordered > levels).sum(axis=1) - 1]
    return np.maximum(V - level[:, None], 0) * Y


def cholesky(K: NDArray) -> tuple[NDArray, bool]:
    """In place, for ``cho_solve``. OpenBLAS's own threaded routine crashes on large matrices."""
    if len(K) <= 14_000:
        return linalg.cho_factor(K.T, lower=True, overwrite_a=True, check_finite=False)
    for at in range(0, len(K), 1024):
        panel, below = slice(at, at + 1024), slice(at + 1024, None)
        K[at:, panel] -= K[at:, :at] @ K[panel, :at].T
        K[panel, panel] = corner = linalg.cholesky(K[panel, panel], lower=True)
        K[below, panel] = linalg.solve_triangular(corner, K[below, panel].T, lower=True).T
    return K.T, False


def dense_lalo(
    X: NDArray, Y: NDArray, k: int = 10, lam: float = 0.05, mu: float = 0.005
) -> NDArray:
    """Return P after 50 iterations."""
    m = len(X)
    distances, neighbours = NearestNeighbors(n_neighbors=k).fit(X).kneighbors()
    weights = np.exp(-((distances / distances[:, -1].mean()) ** 2))
    S = sparse.csr_array((weights.ravel(), neighbours.ravel(), np.arange(m + 1) * k), (m, m))
    S = S + S.T
    scale = sparse.diags_array(S.sum(axis=1) ** -0.5)
    N = scale @ S @ scale

    norms = (X**2).sum(axis=1)
    K = np.empty((m, m))
    total = 0.0
    for at in range(0, m, 256):
        block = slice(at, at + 256)
        K[block] = np.maximum(norms[block, None] + norms - 2 * X[block] @ X.T, 0)
        total += np.sqrt(K[block]).sum()
    K *= -0.5 / (total / (m * (m - 1))) ** 2
    np.exp(K, out=K)
    K.flat[:: m + 1] += lam
    factor = cholesky(K)
    u = linalg.cho_solve(factor, np.ones(m), check_finite=False)

    P = Y / Y.sum(axis=1, keepdims=True)
    for _ in range(50):
        A = linalg.cho_solve(factor, P, check_finite=False) - np.outer(u, u @ P / u.sum())
        Q = P - lam * A
        for _ in range(3):  # each sweep shrinks the error by mu / (1 + mu)
            P = project((Q + mu * (N @ P)) / (1 + mu), Y)
    return P
