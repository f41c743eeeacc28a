"""The stored format, which docs/projects.md describes, and the migration to it."""
