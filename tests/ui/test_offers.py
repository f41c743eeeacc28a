"""An order is offered only where the candidates show one."""

import numpy as np
import pandas as pd
import pytest

import lalo
from lalo.data.structure import may_be_ordered


def listed_with(other, n_classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=600)
    cells = [f"{own}|{false}" for own, false in zip(truth, other(truth, rng), strict=True)]
    return lalo.load(pd.DataFrame({"x": rng.normal(size=600), "candidates": cells}))


@pytest.mark.parametrize("n", [4, 6, 40])
@pytest.mark.parametrize("kind", ["near", "any", "look-alike pairs", "none"])
def test_an_order_is_offered_for_near_misses_and_not_for_codes(kind, n):
    others = {
        "near": lambda truth, rng: (truth + rng.normal(0, n / 6, 600)).round().clip(0, n - 1),
        "any": lambda truth, rng: rng.integers(n, size=600),
        "look-alike pairs": lambda truth, rng: truth ^ 1,
        "none": lambda truth, rng: truth,
    }
    data = listed_with(lambda truth, rng: others[kind](truth, rng).astype(int), n)
    assert may_be_ordered(data) == (kind == "near")


@pytest.mark.parametrize(
    "path, offered",
    [
        ("benchmarks/fg-net.mat", True),
        ("votes/web.csv", True),
        ("groups/msrc-v2.csv", False),
        ("crowd/labelme.csv", False),
        ("votes/dog.csv", False),
        ("votes/relevance.csv", False),
    ],
)
def test_on_real_ages_grades_and_codes(real, path, offered):
    assert may_be_ordered(lalo.load(real / path)) == offered
