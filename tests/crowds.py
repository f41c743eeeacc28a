"""A generated crowd whose annotators' habits are known."""

import numpy as np
import pandas as pd

CLASSES = np.array(["elm", "oak", "yew"])
ACCURACIES = {"ace": 0.95, "good": 0.85, "fair": 0.75, "so-so": 0.65}


def answers(n_items=150, features=False):
    """One answer to a line. “dice” guesses, “stuck” says elm, and “shifted” is always one off."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n_items)
    given = {
        name: np.where(rng.random(n_items) < share, truth, truth + rng.integers(1, 3, n_items)) % 3
        for name, share in ACCURACIES.items()
    }
    given |= {"dice": rng.integers(3, size=n_items), "stuck": 0 * truth, "shifted": (truth + 1) % 3}
    items = pd.DataFrame({"item": [f"t{at}" for at in range(n_items)], "truth": CLASSES[truth]})
    if features:
        items["width"] = (3 * truth + rng.normal(size=n_items)).round(3)
    return pd.concat(
        [items.assign(worker=name, label=CLASSES[said]) for name, said in given.items()],
        ignore_index=True,
    )
