"""The Export page: labels, the record of the run, the project, and new rows."""

from functools import partial
from pathlib import PurePath

import numpy as np
import pandas as pd
import streamlit as st

from lalo.data.growth.growing import Batch
from lalo.features.embedding import Watcher, Workload
from lalo.formats.outputs import apostrophe_note
from lalo.messages import LaloError, count
from lalo.methods.result import Result
from lalo.project import label_studio
from lalo.project.batches import MODEL_HOLDS, Prediction, predict
from lalo.project.command import file_stem, run_command
from lalo.project.project import Project
from lalo.project.report import report
from lalo.project.storage.files import project_file
from lalo.project.tables import ExportOptions, history_table, labels_table
from lalo.schema.ids import unpadded
from lalo.ui import text
from lalo.ui.session import Session
from lalo.ui.widgets import PAGE_ROWS, download, download_table, line, switch, table, uploaded

FORMATS = {"CSV": ".csv", "Excel": ".xlsx", "Parquet": ".parquet", "Label Studio": ".json"}
DETAILS = (
    "Ties, the class that the model prefers outside the candidates, the majority vote, and who "
    "decided when."
)


def _on_csv(project: Project) -> str:
    """What a CSV file, or a spreadsheet that opens it, does to these ids and classes."""
    data = project.data
    names = pd.DataFrame({data.id_name: pd.Series(data.ids), "label": pd.Series(data.classes)})
    words = apostrophe_note(names.fillna(""), "labels.csv") or ""
    if any(unpadded(name) != name for name in (*data.ids, *data.classes)):
        words += " A spreadsheet shows the 007 of a CSV file as 7. The Excel format keeps it."
    return words


def format_help(session: Session, file_name: str) -> None:
    """What goes with a download of the labels or the queue in this format."""
    project, path = session.project, PurePath(file_name)
    if path.suffix == ".json":
        configuration = partial(label_studio.configuration, project)
        download("Labelling configuration", configuration, f"{path.stem}.xml")
        st.text(label_studio.set_up(project))
    elif path.suffix == ".csv" and (note := session.remember("csv", lambda: _on_csv(project))):
        text.caption(note)


def _options(session: Session) -> ExportOptions:
    columns, kept = st.columns([1, 1, 1, 1.5], vertical_alignment="center"), session.kept
    blank = "Leave blank below this confidence"
    return ExportOptions(
        columns[0].checkbox("Full distributions", help="One column per class.", **kept("shares")),
        columns[1].checkbox("My own columns", **kept("keep-columns")),
        columns[2].checkbox("Details", help=DETAILS, **kept("details")),
        columns[3].slider(blank, 0.0, 1.0, 0.0, 0.01, **kept("min-confidence")),
    )


def labels(session: Session, result: Result) -> ExportOptions:
    project, n_rows = session.project, len(session.project.data)
    if session.holds_sample:
        st.caption("These are the built-in sample's labels. Upload your own file on the Data page.")
    options = _options(session)
    table(labels_table(project, options, np.arange(min(PAGE_ROWS, n_rows))))
    with line():
        first = st.container(width="content")
        name = f"{file_stem(project)}-labels{FORMATS[switch('Format of the labels', FORMATS)]}"
    with first:
        if name.endswith(".json"):
            tasks = partial(label_studio.tasks, project, options=options)
            download("Download tasks", tasks, name, type="primary")
        else:
            whole = partial(labels_table, project, options)
            download_table("Download labels", whole, name, type="primary")
    format_help(session, name)
    least, blank = options.min_confidence, 0
    if least:
        cut = partial(labels_table, project, ExportOptions(min_confidence=least))
        blank = session.remember("blank", lambda: (cut()["label"] == "").sum(), project, least)
    st.caption(f"{count(n_rows, 'row')}, {blank:,} left blank. {result.on_confidence}")
    if disputes := project.decisions.disputes:
        rows = count(len(disputes), "row")
        text.warning(f"Reviewers disagree on {rows}, where the label is the model's. See Review.")
    if project.audit_is_stale:
        text.warning("The audit is stale, so its probabilities are not exported. Its answers are.")
    return options


def _project_and_input(project: Project) -> None:
    name = f"{file_stem(project)}.lalo"
    about = "The data, roles, settings, model, decisions and audit in one file."
    download("Project", partial(project_file, project), name, help=about)
    if (media := project.data.media) is not None and media.location is not None:
        about = "Also holds the pictures or clips, which otherwise stay in their folder."
        download("Project with its media", partial(project_file, project, True), name, help=about)
    if (origin := project.origin) is not None:
        download("Input file", lambda: origin.source.data, origin.source.name)


def unfitted(session: Session) -> None:
    """What can be taken away while there is no current result."""
    text.heading("Keep your work")
    with line():
        _project_and_input(session.project)
    st.caption("The project holds every decision, and is fitted when its labels are needed.")


def record(session: Session, result: Result, options: ExportOptions) -> None:
    project, stem = session.project, file_stem(session.project)
    text.heading("Hand it on")
    with line():
        about = "One page for a manager or an appendix. It holds no row's id or content."
        download("Report", partial(report, project), f"{stem}-report.html", help=about)
        if session.has_features:
            name, about = f"{stem}-model.lalo", f"For `lalo predict` and Python. {MODEL_HOLDS}"
            download(
                "Model without the data", lambda: project_file(project.model()), name, help=about
            )
    text.heading("Keep and repeat")
    with line():
        _project_and_input(session.room.project)  # with the steps that the last fit lacks
        download_table("Convergence history", lambda: history_table(result), f"{stem}-history.csv")
    command = run_command(project, options)
    decided = ", with `decisions.csv` from the Review page" * ("--decisions" in command)
    st.caption(f"The same table from the command line{decided}:")
    st.code(command, language="bash", wrap_lines=True)


def _no_download(task: Workload) -> None:
    if task.downloads:
        raise LaloError(
            f"The project's encoder, {task.model}, is not on this machine. To download it "
            "and label these rows, use the command lalo predict."
        )


def new_rows(session: Session, result: Result, options: ExportOptions) -> None:
    text.heading("Label new rows")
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

    new = session.remember("predicted", label, result, file.file_id, sheet, options)
    if len(sheets := new.layout.sheets) > 1:
        st.selectbox("Sheet", sheets, sheets.index(new.layout.sheet), key=sheet_key, width=260)
    text.warnings(new.remarks.warnings + new.remarks.notes)
    table(new.table.head(PAGE_ROWS))
    words, name = count(len(new.table), "prediction"), f"{PurePath(source.name).stem}-labels.csv"
    download_table(f"Download {words}", lambda: new.table, name, type="primary")
    text.caption(apostrophe_note(new.table, name) or "")
