"""Checking rows by hand, measuring the rest, and keeping the work."""
