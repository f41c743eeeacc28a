"""Columns to numbers, in a way that can be stored and applied to new rows."""
