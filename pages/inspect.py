from lalo.ui.shell import page
from lalo.ui.views import inspect
from lalo.ui.widgets import current_result, link

with page("Inspect", "Pick a row to see why it got its label.") as session:
    if (result := current_result(session)) is not None:
        inspect.show(session, result)
        link(session, "Review", "Next: check the rows that matter most")
