"""What earlier releases stored, converted step by step, so that readers know only one format."""

from typing import Any

from lalo.project.migrations import project_1_to_2, project_2_to_3

STEPS = (project_1_to_2.migrate, project_2_to_3.migrate)


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """A project of any earlier ``version`` in the present format."""
    for step in STEPS[document["version"] - 1 :]:
        document = step(document)
    return document
