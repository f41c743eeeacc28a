"""A project: its tables, its stored format and its autosave."""
