"""The stored ``settings``, and the ``model``, which can be dropped and fitted again."""

import numpy as np
from scipy import sparse

from lalo.dataset import Dataset
from lalo.methods.learners.blend import from_state
from lalo.methods.method import METHODS
from lalo.methods.result import Result
from lalo.methods.scaling import Scaling
from lalo.methods.trace import Frame, Trace
from lalo.progress import Step
from lalo.project.storage.archive import Document, from_matrix, pick, require, to_matrix
from lalo.schema.classes import strings
from lalo.settings import Settings

SETTINGS = (
    *("preset", "scaling", "k", "lam", "mu", "max_iter", "tol", "solver", "rank", "bandwidth"),
    *("sharpness", "distractor_penalty", "vote_weight", "allow_outside", "verify", "evidence"),
    *("contrast", "balance", "group_rule", "left_out"),
)
ARRAYS = ("targets", "rival", "rival_lead", "false_listing_rates", "neighbours", "assigned")
RUN = (
    *("solver", "rank", "converged", "seconds", "gap"),
    *("outside_share", "feature_weight", "may_leave"),
)
LISTS = ("notes", "warnings", "relaxed")
SCALING = ("kind", "centre", "spread")
STEP = ("stage", "iteration", "change", "objective", "decided")


def write_settings(settings: Settings) -> Document:
    # A list, as it is read back: the autosave compares the two to tell whether anything changed.
    return pick(settings, SETTINGS) | {"left_out": list(settings.left_out)}


def read_settings(stored: Document) -> Settings:
    """An absent setting has the paper's value, so a newer recipe never changes a stored one."""
    return Settings(**pick(stored, SETTINGS))


def write_model(result: Result | None) -> Document | None:
    if result is None:
        return None
    trace = result.trace
    return {
        "method": result.method.name,
        "settings": write_settings(result.settings),
        "decisions_key": result.pins_key,
        "classes": result.classes.tolist(),
        "distributions": from_matrix(result.P),
        "undecided": from_matrix(result.unpinned),
        **pick(result, ARRAYS),
        "scaling": pick(result.scaling, SCALING),
        "predictor": result.predictor.state(),
        "run": pick(result, (*RUN, *LISTS)),
        "steps": [pick(step, STEP) for step in trace.steps],
        "frames": [
            pick(frame, ("stage", "iteration", "decided")) | {"data": frame.P.data}
            for frame in trace.frames
        ],
        "stride": trace.stride,
    }


def read_model(stored: Document, data: Dataset) -> Result:
    P, undecided, run = (
        to_matrix(stored["distributions"]),
        to_matrix(stored["undecided"]),
        stored["run"],
    )
    lists: Document = {key: tuple(run.get(key, ())) for key in LISTS}
    result = Result(
        P=P,
        settings=read_settings(stored["settings"]),
        pins_key=stored["decisions_key"],
        classes=strings(stored["classes"]),
        method=METHODS[stored["method"]],
        scaling=Scaling(**pick(stored["scaling"], SCALING)),
        predictor=from_state(stored["predictor"]),
        unpinned=undecided,
        trace=_trace(stored, P, undecided),
        **pick(stored, ARRAYS),
        **pick(run, RUN),
        **lists,
    )
    require(
        P.shape == (len(data), len(result.classes)),
        (np.diff(P.indptr) > 0).all(),
        len(result.targets) == len(P.data),
        len(result.labels) == len(data),
        result.scores(data.X[:1]).shape == (1, len(result.classes)),
    )
    return result


def _trace(stored: Document, P: sparse.csr_array, undecided: sparse.csr_array) -> Trace:
    frames = []
    for frame in stored["frames"]:
        pattern = P if frame["decided"] else undecided
        values = sparse.csr_array((frame["data"], pattern.indices, pattern.indptr), pattern.shape)
        frames.append(Frame(frame["stage"], frame["iteration"], values, frame["decided"]))
    steps = [Step(**pick(step, STEP)) for step in stored["steps"]]
    return Trace(tuple(steps), tuple(frames), stored["stride"])
