"""Bytes to plain tables and arrays, and back. Nothing here knows what a column means."""
