import streamlit as st

from lalo.ui.shell import page
from lalo.ui.views import controls, results

with page(
    "Fit",
    "Move a slider and watch the label distributions settle.",
    "Watch the label distributions settle as the annotators are weighed.",
) as session:
    left, right = st.columns([5, 11], gap="large")
    with left:
        controls.controls(session)
    with right:
        with st.container():  # there with or without tuning, so that the curve keeps its place
            controls.tuning_panel(session)
        result = results.curve(session)
    if result is not None:
        results.findings(session, result)
