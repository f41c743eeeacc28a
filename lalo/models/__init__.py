"""The estimators, their settings, and the one fit that returns a ``Result``."""
