import streamlit as st

from lalo.ui.shell import page
from lalo.ui.views import audit, deciding, gallery, media, queue, review_files, team
from lalo.ui.widgets import current_result, line, link, switch

with page(
    "Review", "Check the few rows that matter most, then measure how good the rest are."
) as session:
    session.fit_if_quick()
    project, is_owner = session.project, session.invitation is None
    # A model that lacks the latest decisions can still order the queue while it is refitted, and
    # the owner's sliders do not interrupt anybody else.
    if (result := project.result) is None or (is_owner and result.settings != project.settings):
        result = current_result(session)
    if result is not None:
        parts = {"Queue": queue.card}
        if media.has_pictures(project.data):
            parts["Gallery"] = gallery.gallery
        if is_owner:
            parts["Accept in bulk"] = queue.bulk
            parts |= {"Audit": audit.audit, "Files": review_files.files, "Team": team.team}
        elif project.audit is not None:
            parts = {"Audit": audit.audit}  # any decision would make it stale
        status = st.container()
        with line(horizontal_alignment="distribute"):
            part = switch("Part", parts, on_change=session.let_go)
            queue.sign(session)
        if part != "Audit":
            deciding.mind_the_audit(session)
        parts[part](session)
        with status:
            queue.live_status(session)
        if is_owner:
            link(session, "Export", "Next: export the labels")
