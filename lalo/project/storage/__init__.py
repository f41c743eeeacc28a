"""The stored format, which docs/format.md describes, and the migration to it."""
