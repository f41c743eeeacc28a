from lalo.ui.shell import page
from lalo.ui.views import export
from lalo.ui.widgets import current_result

with page(
    "Export", "Take your labels, a report or the model, keep the project, or label new rows."
) as session:
    if (result := current_result(session)) is not None:
        options = export.labels(session, result)
        export.record(session, result, options)
        export.new_rows(session, result, options)
    else:
        export.unfitted(session)
