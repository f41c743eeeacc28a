"""The paper's Tables 2 and 3.

python benchmarks/comparison.py [table3] [scalings] [table2]
"""

import sys

import numpy as np
from common import REAL, UCI, labelled, real, show

from lalo.dataset import Dataset
from lalo.evaluation import tables
from lalo.evaluation.comparison import (
    BASELINES,
    GENERATED,
    METHODS,
    PAPER,
    RECOMMENDED,
    TOLERANCES,
    compare,
    halves,
    plan_cells,
)
from lalo.methods.scaling import SCALINGS

UCI_ROWS, UCI_REPEATS = 2_000, 10
PUBLISHED_METHODS = [method for method in METHODS if method != RECOMMENDED]
PUBLISHED = {
    ("Lost", "test"): ".693 .332 .670 .576 .639 .591",
    ("MSRCv2", "test"): ".465 .417 .375 .476 .417 .431",
    ("FG-NET", "test"): ".073 .037 .047 .054 .058 .056",
    ("FG-NET", "within 3"): ".424 .284 .240 .347 .343 .344",
    ("FG-NET", "within 5"): ".569 .438 .343 .512 .473 .478",
}


def table3() -> None:
    summaries = {}
    for name in REAL:
        data = real(name)
        outcomes = compare(data, plan_cells(data, ["table"], METHODS, 10))
        assert not tables.failures(outcomes)
        summaries[name] = tables.summary(outcomes, within=TOLERANCES).set_index("Method")

    def ours(name: str, measure: str) -> dict:
        cells = summaries[name][tables.MEASURES.get(measure, f"Test, {measure}")]
        return {m: cells[m].replace("0.", ".") for m in (*PUBLISHED_METHODS, RECOMMENDED)}

    rows = []
    for (name, measure), figures in PUBLISHED.items():
        rows.append({"Data": name + f" {measure}" * (measure != "test"), **ours(name, measure)})
        rows.append(
            {
                "Data": "paper",
                **dict(zip(PUBLISHED_METHODS, figures.split(), strict=True)),
                RECOMMENDED: "",
            }
        )
    show("Table 3", rows)
    show("Training rows", [{"Data": name, **ours(name, "train")} for name in REAL])


def scalings() -> None:
    """How much of each baseline's figure is its scaling, which the paper does not state."""
    sets = [real(name) for name in REAL]

    def accuracy(method: str, scaling: str, data: Dataset) -> str:
        scores = []
        for repeat in range(10):
            train, test = data.split(*halves(len(data), repeat))
            model = BASELINES[method](scaling=scaling).fit(train.X, train.candidates)
            scores.append(test.accuracy(model.predict(test.X)))
        return f"{np.mean(scores):.3f}"[1:]

    rows = [
        {"Method": m, **{s: " / ".join(accuracy(m, s, d) for d in sets) for s in SCALINGS[::-1]}}
        for m in BASELINES
    ]
    show(f"Test accuracy by scaling: {' / '.join(REAL)}", rows)


def table2() -> None:
    runs = []
    for name in UCI:
        data = labelled(name, UCI_ROWS)
        runs.append(compare(data, plan_cells(data, GENERATED, METHODS, UCI_REPEATS)))
        assert not tables.failures(runs[-1])
    for method in (PAPER, RECOMMENDED):
        show("Table 2", tables.win_tie_loss(*runs, against=method).to_dict("records"))
    show(
        "Table 2 by set",
        [
            tables.win_tie_loss(run).iloc[-1].to_dict() | {f"{PAPER} against": name}
            for name, run in zip(UCI, runs, strict=True)
        ],
    )


if __name__ == "__main__":
    parts = {"table3": table3, "scalings": scalings, "table2": table2}
    for part in sys.argv[1:] or parts:
        parts[part]()
