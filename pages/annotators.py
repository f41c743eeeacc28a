from lalo.ui.shell import page
from lalo.ui.views import annotators
from lalo.ui.widgets import link

with page("Annotators", "Whom can you trust?") as session:
    annotators.show(session)
    link(session, "Review", "Next: check the rows that matter most")
