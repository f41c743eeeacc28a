from lalo.ui.shell import page
from lalo.ui.views.compare import compare
from lalo.ui.widgets import link

with page(
    "Compare", "Is LALO the right choice for this data, and how much do its settings matter?"
) as session:
    compare(session)
    link(session, "Export", "Next: export the labels")
