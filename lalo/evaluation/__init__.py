"""Tuning without the truth, and comparing methods by the paper's protocol."""
