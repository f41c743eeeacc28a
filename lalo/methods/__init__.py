"""The method itself. Arrays in, dataclasses out."""
