"""The Export page: labels, the record of the run, the project, and new rows."""

import copy
import io
import json
from dataclasses import asdict
from functools import partial
from pathlib import PurePath

import numpy as np
import streamlit as st

from lalo.data.growth.batch import Batch
from lalo.dataset import Dataset
from lalo.errors import LaloError
from lalo.features.embedding import Watcher, Workload
from lalo.methods.result import Result
from lalo.project import label_studio
from lalo.project.command import run_command
from lalo.project.predict import Prediction, predict
from lalo.project.project import Project
from lalo.project.storage.files import write_project
from lalo.project.tables import ExportOptions, history_table, labels_table
from lalo.schema.ids import unpadded
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import PAGE_ROWS, choose_format, download, download_table, uploaded
from lalo.wording import count


def _stem(project: Project) -> str:
    return PurePath(project.data.name.removesuffix(".gz")).stem


def _has_padded_names(data: Dataset) -> bool:
    return any(unpadded(name) != name for name in (*data.ids, *data.classes))


def labels(session: Session, result: Result) -> ExportOptions:
    project = copy.copy(session.project)
    if session.holds_sample:
        st.caption("These are the built-in sample's labels. Upload your own file on the Data page.")
    columns = st.columns([1, 1, 1, 1.5], vertical_alignment="center")
    options = ExportOptions(
        columns[0].checkbox(
            "Full distributions",
            key="distributions",
            persist_state="session",
            help="One column per class.",
        ),
        columns[1].checkbox("My own columns", key="keep-columns", persist_state="session"),
        columns[2].checkbox(
            "Details",
            key="details",
            persist_state="session",
            help="Ties, the class that the model prefers outside the candidates, the majority "
            "vote, and who decided when.",
        ),
        columns[3].slider(
            "Leave blank below this confidence",
            0.0,
            1.0,
            0.0,
            0.01,
            key="min-confidence",
            persist_state="session",
        ),
    )
    n_rows = len(project.data)
    st.dataframe(
        labels_table(project, options, np.arange(min(PAGE_ROWS, n_rows))),
        hide_index=True,
        height=min(318, 35 * n_rows + 38),
        placeholder="",
    )
    unsure = result.confidence.round(4) < options.min_confidence
    unsure[list(project.checked.labels)] = False
    with st.container(horizontal=True, vertical_alignment="center"):
        button, ending = st.container(width="content"), choose_format("labels-format")
        with button:
            name = f"{_stem(project)}-labels{ending}"
            if ending:
                download_table(
                    "Download labels", lambda: labels_table(project, options), name, type="primary"
                )
            else:
                tasks = partial(label_studio.tasks, project)
                download("Download tasks", tasks, f"{name}.json", type="primary")
        if not ending:
            configuration = partial(label_studio.configuration, project)
            download("Labelling configuration", configuration, f"{name}.xml")
    st.caption(
        f"{count(n_rows, 'row')}, {unsure.sum():,} left blank. "
        + project.latest_result().on_confidence
    )
    if ending == ".csv" and session.remember("padded", lambda: _has_padded_names(project.data)):
        st.caption("A spreadsheet shows the 007 of a CSV file as 7. The Excel format keeps it.")
    if disputes := project.decisions.disputes:
        rows = count(len(disputes), "row")
        text.warnings(
            [f"Reviewers disagree on {rows}, where the label is the model's. See Review."]
        )
    if project.audit_is_stale:
        text.warnings(
            ["The audit is stale, so its probabilities are not exported. Its answers are."]
        )
    return options


def _project_and_input(project: Project) -> None:
    def project_file(media: bool = False) -> bytes:
        stream = io.BytesIO()
        write_project(stream, project, media)
        return stream.getvalue()

    download(
        "Project",
        project_file,
        f"{_stem(project)}.lalo",
        help="The data, roles, settings, model, decisions and audit in one file.",
    )
    if (media := project.data.media) is not None and media.location is not None:
        download(
            "Project with its media",
            lambda: project_file(media=True),
            f"{_stem(project)}.lalo",
            help="Also holds the pictures or clips, which otherwise stay in their folder.",
        )
    if (origin := project.origin) is not None:
        download("Input file", lambda: origin.source.data, origin.source.name)


def unfitted(session: Session) -> None:
    """What can be taken away while there is no current result."""
    st.subheader("Keep your work", anchor=False)
    with st.container(horizontal=True):
        _project_and_input(copy.copy(session.project))
    st.caption("The project holds every decision, and is fitted when its labels are needed.")


def record(session: Session, result: Result, options: ExportOptions) -> None:
    project = copy.copy(session.project)
    stem, origin = _stem(project), project.origin
    # Only the project file carries later batches, ruled-out candidates and an audit.
    needs_project = bool(
        origin is None or origin.batches or project.audit or project.decisions.pins.ruled_out
    )
    decided = bool(project.decisions.verdicts)
    command = run_command(
        f"{stem}.lalo" if needs_project or origin is None else origin,
        result.settings,
        options,
        decided,
    )
    st.subheader("Keep and repeat", anchor=False)
    with st.container(horizontal=True):
        _project_and_input(project)
        download_table("Convergence history", lambda: history_table(result), f"{stem}-history.csv")
        download(
            "Settings",
            lambda: json.dumps(asdict(result.settings) | {"command": command}, indent=2).encode(),
            f"{stem}-settings.json",
        )
    st.caption(
        "The same table from the command line"
        + (", with `decisions.csv` from the Review page:" if decided and not needs_project else ":")
    )
    st.code(command, language="bash", wrap_lines=True)


def _no_download(task: Workload) -> None:
    if task.downloads:
        raise LaloError(
            f"The project's encoder, {task.model}, is not on this machine. To download it "
            "and label these rows, use the command lalo predict."
        )


def new_rows(session: Session, result: Result, options: ExportOptions) -> None:
    st.subheader("Label new rows", anchor=False)
    key = session.key("new-rows")
    file = st.file_uploader(
        "A file like the first. Its rows get labels and leave the project as it is. The options "
        "above apply here too.",
        key=key,
    )
    if file is None or (source := uploaded(key)) is None:
        return

    sheet = st.session_state.get(sheet_key := f"sheet-{file.file_id}")

    def label() -> Prediction:
        with st.spinner("Labelling…"):
            batch = Batch(source, options={"sheet": sheet})
            return predict(session.project, batch, options, Watcher(announce=_no_download))

    new = session.remember("predicted", label, result, equal=(file.file_id, sheet, options))
    table, sheets = new.table, new.layout.sheets
    if len(sheets) > 1:
        st.selectbox("Sheet", sheets, sheets.index(new.layout.sheet), key=sheet_key, width=260)
    text.warnings(new.remarks.warnings + new.remarks.notes)
    st.dataframe(table.head(PAGE_ROWS), hide_index=True, height=min(283, 35 * len(table) + 38))
    download_table(
        f"Download {count(len(table), 'prediction')}",
        lambda: table,
        f"{PurePath(source.name).stem}-labels.csv",
        type="primary",
    )
