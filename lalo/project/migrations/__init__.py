"""What earlier releases stored, converted so that readers know only one format."""

from lalo.project.migrations import project_1, project_2

MIGRATIONS = {1: project_1.migrate, 2: project_2.migrate}


def upgraded(document: dict) -> dict:
    """A project of any ``version`` in the present format."""
    migrate = MIGRATIONS.get(document["version"])
    return migrate(document) if migrate else document
