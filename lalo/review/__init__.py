"""Checking rows by hand, and measuring the rest."""
