"""Moved to ``lalo.schema.applying``."""

from typing import Any

from lalo.schema.applying import answers_like


def exported_answers(source: Any, data: Any, options: Any, remarks: Any) -> Any:
    return answers_like(data.schema, source, options, remarks)
