"""What earlier releases stored, converted so that readers know only one format."""
