"""Moved to ``lalo.options``."""

from lalo.options import KINDS, MEDIA_KINDS, ROLES, SINGLE_ROLES, ReadOptions, how_to_set

__all__ = ["KINDS", "MEDIA_KINDS", "ROLES", "SINGLE_ROLES", "ReadOptions", "how_to_set"]
