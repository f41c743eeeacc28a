"""The paper's Tables 2 and 3, and PRODEN on PLENCH's split.

python benchmarks/comparison.py [table3] [scalings] [table2] [plench]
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
    plan_cells,
    run_cells,
)
from lalo.evaluation.splits import divided
from lalo.methods.scaling import SCALINGS

UCI_ROWS, UCI_REPEATS = 2_000, 10
PUBLISHED_METHODS = [method for method in METHODS if method not in (RECOMMENDED, "PRODEN")]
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
        outcomes = run_cells(
            data, plan_cells(data, ["table"], [*PUBLISHED_METHODS, RECOMMENDED], 10)
        )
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
            train, test = data.split(*divided(len(data), len(data) // 2, repeat, None))
            model = BASELINES[method](scaling=scaling).fit(train.X, train.candidates)
            scores.append(test.accuracy(model.predict(test.X)))
        return f"{np.mean(scores):.3f}"[1:]

    rows = [
        {"Method": m, **{s: " / ".join(accuracy(m, s, d) for d in sets) for s in SCALINGS[::-1]}}
        for m in PUBLISHED_METHODS[1:]
    ]
    show(f"Test accuracy by scaling: {' / '.join(REAL)}", rows)


def table2() -> None:
    runs = []
    for name in UCI:
        data = labelled(name, UCI_ROWS)
        runs.append(run_cells(data, plan_cells(data, GENERATED, PUBLISHED_METHODS, UCI_REPEATS)))
        assert not tables.failures(runs[-1])
    show("Table 2", tables.win_tie_loss(*runs).to_dict("records"))
    show(
        "Table 2 by set",
        [
            tables.win_tie_loss(run).iloc[-1].to_dict() | {f"{PAPER} against": name}
            for name, run in zip(UCI, runs, strict=True)
        ],
    )


def plench() -> None:
    """A tenth of the rows for testing, ten times."""
    for name in REAL:
        data, methods = real(name), [RECOMMENDED, PAPER, "PRODEN"]
        outcomes = run_cells(data, plan_cells(data, ["table"], methods, 10, test_size=0.1))
        assert not tables.failures(outcomes)
        show(name, tables.summary(outcomes).to_dict("records"))


if __name__ == "__main__":
    parts = {"table3": table3, "scalings": scalings, "table2": table2, "plench": plench}
    for part in sys.argv[1:] or parts:
        parts[part]()
