from lalo.project.tables import has_annotators
from lalo.ui.shell import page
from lalo.ui.views import inspect
from lalo.ui.widgets import current_result, link

with page("Inspect", "Pick a row to see why it got its label.") as session:
    if (result := current_result(session)) is not None:
        inspect.show(session, result)
        if has_annotators(session.project.data):
            link(session, "Annotators", "Next: see whom you can trust")
        else:
            link(session, "Review", "Next: check the rows that matter most")
