"""How much the table and each embedding count, where rows have several of them.

A scaling standardises every column, so it would undo any factor. A block that is repeated keeps
its weight under every scaling and in every method, also in a user's own pipeline.
"""

import numpy as np
from numpy.typing import NDArray

SAMPLE_ROWS = 2_000  # enough for the size of a covariance
MAX_REPEATED_WIDTH = 2_048  # keeps the fit's memory and time within bounds
MARK_SPREAD = 0.5  # as the recommended scaling treats 0/1 columns


def copies_of(blocks: list[NDArray]) -> list[int]:
    """How often to repeat each block, so that all sway the distances between rows alike."""
    sways = [_sway(block) for block in blocks]
    return [
        max(1, min(round(max(sways) / sway), MAX_REPEATED_WIDTH // max(1, block.shape[1])))
        for block, sway in zip(blocks, sways, strict=True)
    ]


def _sway(block: NDArray) -> float:
    """How much squared distances vary, which goes with the norm of the scaled covariance.

    Equal variances would not do: over hundreds of columns the distances are nearly constant, and
    three columns of noise would then choose the neighbours.
    """
    sample = block[:: max(1, len(block) // SAMPLE_ROWS)]
    is_mark = ((sample == 0) | (sample == 1)).all(axis=0)
    sample = sample / np.where(sample.any(axis=0), np.abs(sample).max(axis=0), 1)
    spread = np.where(is_mark, MARK_SPREAD, sample.std(axis=0))
    scaled = (sample - sample.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    products = scaled.T @ scaled if scaled.shape[1] < len(scaled) else scaled @ scaled.T
    return max(1.0, float(np.linalg.norm(products)) / len(scaled))  # at least one column's
