"""The dashboard's first page. Start it with ``streamlit run app.py``."""

import streamlit as st

from lalo.ui import text
from lalo.ui.shell import page
from lalo.ui.views import encoding, files, overview, reading
from lalo.ui.widgets import link

with page(
    "Data",
    "Load rows that each have several candidate labels, and check that they were read correctly.",
) as session:
    files.choose(session)
    if session.draft is not None:
        reading.options(session)
        reading.roles(session)
    else:
        overview.summary(session)
        encoding.offers(session)
        overview.offer_group(session)
        link(session, "Fit", "Next: fit the model")
        left, right = st.columns([4, 3], gap="medium")
        with left:
            text.heading("Columns and their roles")
            reading.roles(session)
        with right:
            text.heading("Rows as they were read")
            st.fragment(overview.preview)(session)
        reading.options(session)
        overview.order(session)
        reading.generator(session)
        overview.charts(session)
