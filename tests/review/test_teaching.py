from types import SimpleNamespace

import numpy as np
from scipy import sparse

from lalo.review.teaching import by_teaching


def test_the_queue_prefers_clusters_of_doubt_and_spreads_over_them():
    """Row 0 is alone and least sure. Rows 1 to 3 and 4 to 6 are two doubtful clusters."""
    neighbours = np.array([[1, 4], [2, 3], [1, 3], [1, 2], [5, 6], [4, 6], [4, 5]])
    result = SimpleNamespace(
        neighbours=neighbours,
        labels=np.array([1, 0, 0, 0, 0, 0, 0]),
        runner_up=np.array([0, 1, 1, 1, 1, 1, 1]),
        P=sparse.csr_array(np.full((7, 2), 0.5)),
    )
    order = by_teaching(result, np.arange(7), np.array([0, 0.1, 0.1, 0.1, 0.11, 0.11, 0.11]))
    assert list(order[:2]) == [1, 4] and sorted(order) == list(range(7))
