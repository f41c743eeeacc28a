from lalo.ui.shell import page
from lalo.ui.views import audit, gallery, media, queue, review_files
from lalo.ui.widgets import current_result, line, link, switch

with page(
    "Review", "Check the few rows that matter most, then measure how good the rest are."
) as session:
    session.fit_if_quick()
    result = session.project.result
    # A model that only lacks the latest decisions can still order the queue while it is refitted.
    if result is None or result.settings != session.project.settings:
        result = current_result(session)
    if result is not None:
        queue.status(session)
        parts = {
            "Queue": queue.card,
            "Gallery": gallery.gallery,
            "Accept in bulk": queue.bulk,
            "Audit": audit.audit,
            "Files": review_files.files,
        }
        if not media.has_pictures(session.project.data):
            del parts["Gallery"]
        with line(horizontal_alignment="distribute"):
            part = switch("Part", parts)
            queue.sign(session)
        parts[part](session, result)
        link(session, "Export", "Next: export the labels")
