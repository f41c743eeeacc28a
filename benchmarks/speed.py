"""Speed and memory, against the plain dense version in dense.py. Run it alone on the machine.

python benchmarks/speed.py [lost] [usps] [letter] [yahoo] [million] [reading] [neighbours] [browser]
                           [groups] [classes] [decide] [memory]

Every measured fit runs in a fresh process. ``million``, ``groups``, ``classes`` and ``browser``
also measure the checkout that ``LALO_RELEASE`` names, if any. ``browser`` needs the test extra and
Chromium, and gives the median of three moves.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import REAL, ROOT, data_path, labelled, real, show, truth_of
from dense import dense_lalo
from sklearn.neighbors import NearestNeighbors

import lalo
from lalo.data.generate import Noise, false_candidates
from lalo.estimator import LALO
from lalo.methods import memory
from lalo.methods.fitting import fit
from lalo.methods.graph import nearest
from lalo.methods.problem import Problem
from lalo.schema.label_lists import candidate_cells
from lalo.votes import Votes

# Rows, classes, annotators, and rows that are copies of one.
MEMORY_CASES = {
    "4,000 rows": (4_000, 20, 0, 0),
    "12,000 rows of 200 classes": (12_000, 200, 0, 0),
    "150,000 rows": (150_000, 20, 0, 0),
    "150,000 rows with twins": (150_000, 20, 0, 5),
    "votes among 3,000 classes": (4_000, 3_000, 100, 0),
    "votes of 2,000 people among 80 classes": (100_000, 80, 2_000, 0),
    "votes and features": (50_000, 50, 100, 0),
}


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def peak_gb() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def fresh(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fit_once(X: np.ndarray, Y: np.ndarray, dense: bool) -> tuple:
    began = time.perf_counter()
    model = None if dense else LALO().fit(X, Y)
    labels = dense_lalo(X, Y).argmax(axis=1) if model is None else model.transduction_
    return time.perf_counter() - began, peak_gb(), labels, model and (model.rank_, model.n_iter_)


def against_baseline(name: str, X: np.ndarray, Y: np.ndarray, truth: np.ndarray) -> tuple:
    # A short run feels the machine's noise more, so ours is the median of three.
    ours = sorted((fresh(fit_once, X, Y, False) for _ in range(3)), key=lambda run: run[0])[1]
    base = fresh(fit_once, X, Y, True)
    row = {
        "Data": name,
        "Baseline": f"{base[0]:.0f} s, {base[1]:.2f} GB",
        "LALO()": f"{ours[0]:.1f} s, {ours[1]:.2f} GB, rank {ours[3][0]}",
        "Speed": f"{base[0] / ours[0]:.1f} ×",
        "Memory": f"1/{base[1] / ours[1]:.1f}",
        "Same label": f"{(ours[2] == base[2]).mean():.2%}",
        "Accuracy, baseline / ours": f"{(base[2] == truth).mean():.4f} / "
        f"{(ours[2] == truth).mean():.4f}",
    }
    show("Against the baseline", [row])
    return ours


def uci(name: str) -> None:
    data = labelled(name)
    Y = false_candidates(truth_of(data), len(data.classes), Noise(r=2))
    seconds, _, _, (rank, iterations) = against_baseline(name, data.X, Y, truth_of(data))
    (m, d), n_classes = data.X.shape, Y.shape[1]
    search, basis = 2 * m * m * d, 3 * 2 * m * rank * d + 2 * m * rank**2
    operations = search + basis + (iterations + 3) * 4 * m * rank * n_classes
    A = np.ones((4000, 4000), dtype=np.float32)
    peak = 2 * 4000**3 / min(timed(lambda: A @ A) for _ in range(3))
    print(
        f"{operations / seconds / 1e9:.1f} GFLOP/s in matrix products: "
        f"{operations / seconds / peak:.0%} of the single-precision peak, {peak / 1e9:.0f}"
    )


def yahoo() -> None:
    """23,000 × 163 with 219 classes of very unequal size, and 1.9 candidates a row."""
    rng, m, n_classes = np.random.default_rng(0), 23_000, 219
    sizes = 1 / np.arange(3, n_classes + 3)
    truth = rng.choice(n_classes, m, p=sizes / sizes.sum())
    X = (0.3 * rng.normal(size=(n_classes, 163))[truth] + rng.normal(size=(m, 163))) / np.arange(
        1, 164
    ) ** 0.4
    Y = np.eye(n_classes, dtype=bool)[truth]
    for share in (0.6, 0.25, 0.1):
        rows = np.flatnonzero(rng.random(m) < share)
        Y[rows, rng.choice(n_classes, len(rows), p=sizes / sizes.sum())] = True
    against_baseline("Yahoo-shaped", X, Y, truth)


def lost() -> None:
    data, cache = real("Lost"), lalo.Cache()
    X, Y = data.X, data.candidates
    LALO().fit(X, Y, cache=cache)
    works = {
        "Baseline": lambda: dense_lalo(X, Y),
        "LALO(), cvxpy": lambda: LALO().fit(X, Y),
        "cvxpy, 50 iterations": lambda: LALO(tol=0).fit(X, Y),
        "μ move, projection": lambda: LALO(mu=0.01, solver="projection").fit(X, Y, cache=cache),
        "μ move, projection, 50 iterations": lambda: LALO(mu=0.01, solver="projection", tol=0).fit(
            X, Y, cache=cache
        ),
    }
    times = {
        name: float(np.median([timed(work) for _ in range(5)])) for name, work in works.items()
    }
    show(
        "Lost, median of five",
        [
            {"Work": name, "Seconds": s, "Of the baseline": f"{s / times['Baseline']:.2f}"}
            for name, s in times.items()
        ],
    )


def generated(m: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    centres, truth = 0.6 * rng.normal(size=(20, 32)), rng.integers(20, size=m)
    return centres[truth] + rng.normal(size=(m, 32)), truth


def write_generated(m: int, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv

    X, truth = generated(m)
    names = np.array([f"c{c}" for c in range(20)], dtype=object)
    frame = pd.DataFrame(X.round(4)).add_prefix("f")
    frame["candidates"], frame["truth"] = (
        candidate_cells(false_candidates(truth, 20, Noise(r=2)), names),
        names[truth],
    )
    csv.write_csv(pa.Table.from_pandas(frame), path)


def read_once(path: Path) -> tuple[float, float]:
    load = lalo.load
    return timed(lambda: load(path)), peak_gb()


def run_once(path: Path, checkout: Path = ROOT) -> tuple[float, float, str]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "lalo", "run", str(path), "-o", str(path.with_name("out.csv"))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=checkout) as process:
        assert process.stderr is not None
        notes = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"The run in {checkout} failed:\n{notes}")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, notes


def by_size(title: str, measure: Callable) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for m in (100_000, 1_000_000):
            fresh(write_generated, m, path := Path(folder, "rows.csv"))
            seconds, peak, *notes = fresh(measure, path)
            print(*notes)
            rows.append(
                {
                    "Rows": f"{m:,}",
                    "File": f"{path.stat().st_size / 1e6:.0f} MB",
                    "Seconds": seconds,
                    "Peak GB": peak,
                }
            )
    show(
        f"{title}: {rows[1]['Seconds'] / rows[0]['Seconds']:.1f} times the time for 10 times the "
        "rows",
        rows,
    )


def checkouts() -> dict[str, Path]:
    release = os.environ.get("LALO_RELEASE")
    return {"This": ROOT} | ({"Release": Path(release)} if release else {})


def million() -> None:
    for name, checkout in checkouts().items():
        by_size(f"lalo run ({name})", partial(run_once, checkout=checkout))


def by_processor_time(title: str, frame: pd.DataFrame, *flags: str) -> None:
    """``lalo run`` on one thread, so that other work on the machine hardly shows."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "rows.csv"), index=False)
        command = [sys.executable, "-m", "lalo", "run", path, "-q", *flags]
        for name, checkout in checkouts().items():
            own = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(checkout)}
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder, env=own) as run:
                _, status, usage = os.wait4(run.pid, 0)
            seconds = "failed" if status else usage.ru_utime + usage.ru_stime
            peak = usage.ru_maxrss * 1024 / 1e9
            rows.append({"Checkout": name, "Processor seconds": seconds, "Peak GB": peak})
    show(title, rows)


def groups() -> None:
    """1,000 faces. Each lists everybody in its photo, which shows half of all people."""
    for size in (50, 500):
        rng = np.random.default_rng(0)
        present = np.array([rng.permutation(2 * size)[:size] for _ in range(1000 // size)])
        X = rng.normal(size=(2 * size, 8))[present.ravel()] + rng.normal(size=(1000, 8))
        captions = ["|".join(f"c{person}" for person in sorted(people)) for people in present]
        frame = pd.DataFrame(X.round(3)).add_prefix("x")
        frame["photo"], frame["candidates"] = np.arange(1000) // size, np.repeat(captions, size)
        flags = "--group", "photo", "--group-rule", "distinct"
        by_processor_time(f"Distinct groups of {size}", frame, *flags)


def many_classes() -> None:
    """Five of 100 annotators label each of 4,000 items, and each guesses 30% of the time."""
    rng, item = np.random.default_rng(0), np.repeat(np.arange(4000), 5)
    worker = np.concatenate([rng.permutation(100)[:5] for _ in range(4000)])
    label = np.where(rng.random(len(item)) < 0.7, item % 3000, rng.integers(3000, size=len(item)))
    frame = pd.DataFrame({"item": item, "worker": worker, "label": [f"c{c}" for c in label]})
    by_processor_time("20,000 votes among 3,000 classes", frame)


def decisions() -> None:
    X, truth = generated(10_000)
    frame = pd.DataFrame(X).add_prefix("f").assign(candidates=[f"c{c}|other" for c in truth])
    project = lalo.Project(lalo.load(frame))
    seconds = timed(lambda: [project.decide(id, "other") for id in project.data.ids])
    show("Project.decide", [{"Calls": len(X), "Seconds": seconds}])


def announced_once(name: str) -> tuple[float, float]:
    """The estimate by which a fit is refused, and how far the process then grows."""
    m, n_classes, voters, twins = MEMORY_CASES[name]
    rng = np.random.default_rng(0)
    truth = np.arange(m) % n_classes
    X = rng.normal(size=(n_classes, 32))[truth] + rng.normal(size=(m, 32))
    X[:twins], truth[:twins] = X[-1], truth[-1]
    Y, votes = false_candidates(truth, n_classes, Noise(r=2)), None
    Y[:twins] = Y[-1]
    if voters:
        rows = np.repeat(np.arange(m), 5)
        said = np.where(rng.random(5 * m) < 0.7, truth[rows], rng.integers(n_classes, size=5 * m))
        who, names = rng.integers(voters, size=5 * m), tuple(map(str, range(voters)))
        votes = Votes(rows, said, np.ones(5 * m), who, names)
        X, Y = X[:, : 32 * ("features" in name)], votes.counts(Y.shape) > 0
    problem, settings = Problem(X, Y, np.arange(n_classes), votes), lalo.Settings.of()
    announced = memory.needed(problem, settings, memory.affordable_ranks(problem, settings)[-1])
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before = peak_gb()
    fit(problem, settings)
    return announced / 1e9, peak_gb() - before


def announced() -> None:
    rows = []
    for name in MEMORY_CASES:
        estimate, used = fresh(announced_once, name)
        rows.append({"Fit": name, "Announced GB": estimate, "Used": used, "Ratio": used / estimate})
    show("Announced memory", rows)


def recall() -> None:
    rows = []
    for m in (100_000, 1_000_000):
        X = generated(m)[0]
        limit = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X[:500])[0][:, -1:]
        began, distances = time.process_time(), nearest(X, 10)[0]
        seconds, found = time.process_time() - began, (distances[:500] <= limit + 1e-6).mean()
        rows.append({"Rows": m, "Processor seconds": seconds, "Recall": found})
    show("Approximate neighbours, k = 10", rows)


# Playwright's own waiting polls too rarely to time a move, so the page watches itself.
WATCH = """run => new Promise(resolve => {
    const curve = () => JSON.stringify(document.querySelector(".js-plotly-plot")?.data
        ?.find(trace => /markers/.test(trace.mode))?.y ?? []);
    const before = curve(), result = new RegExp(`Run ${run}:[^]{0,120}[Ss]olver`), seen = [];
    document.addEventListener("keydown", () => {
        const began = performance.now(), timer = setInterval(() => {
            const now = curve(), seconds = (performance.now() - began) / 1000;
            if (![before, "[]", seen.at(-1)?.[0]].includes(now)) seen.push([now, seconds]);
            if (!result.test(document.body.textContent)) return;
            clearInterval(timer);
            resolve([seen[0]?.[1] ?? seconds, seen.at(-1)?.[1] ?? seconds, seconds]);
        }, 20);
    }, {once: true, capture: true});
})"""
SLIDERS = {"μ": "Neighbour pull (μ)", "k": "Neighbours (k)", "λ": "Smoothness (λ)"}


def browser() -> None:
    sys.path.insert(0, str(ROOT))
    from tests.browser.driver import Server, Tab, chromium

    def move(tab: Tab, slider: str) -> list[float]:
        run = max(map(int, re.findall(r"Run (\d+):", tab.idle().text()))) + 1
        tab.page.evaluate(f"run => {{ window.moved = ({WATCH})(run) }}", run)
        return tab.nudge(slider, "ArrowLeft").page.evaluate("window.moved")

    def measure(tab: Tab, data: str, solver: str) -> dict[str, str]:
        tab.open()
        if data in REAL:
            tab.upload(data_path(f"benchmarks/{REAL[data]}"))
        tab.go("Fit").sees(re.compile("Run 1.*[Ss]olver")).page.get_by_text("Advanced").click()
        tab.idle().page.wait_for_timeout(1000)  # until the section has slid open
        if solver != "auto":
            tab.select("Solver", solver).sees(re.compile("Run 2.*[Ss]olver"))
        times = {name: [move(tab, SLIDERS[name]) for _ in range(3)] for name in SLIDERS}
        tab.page.close()
        return {n: "{:.1f} / {:.1f} / {:.1f}".format(*np.median(t, 0)) for n, t in times.items()}

    for name, checkout in checkouts().items():
        rows = []
        with (
            tempfile.TemporaryDirectory() as home,
            Server(Path(home), cwd=checkout, PYTHONPATH=str(checkout)) as server,
            chromium() as window,
        ):
            for data, solver in product(("Sample", "Lost"), ("auto", "projection")):
                tab = Tab(window.new_context(viewport={"width": 1366, "height": 1100}), server)
                rows.append({"Data": data, "Solver": solver} | measure(tab, data, solver))
        show(f"Seconds to the first points / the whole curve / the result ({name})", rows)


if __name__ == "__main__":
    parts = {
        "lost": lost,
        "usps": lambda: uci("usps"),
        "letter": lambda: uci("letter"),
        "yahoo": yahoo,
        "million": million,
        "reading": lambda: by_size("lalo.load", read_once),
        "neighbours": recall,
        "groups": lambda: fresh(groups),  # a child's peak memory starts from its parent's
        "classes": lambda: fresh(many_classes),
        "decide": decisions,
        "memory": announced,
        "browser": browser,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
