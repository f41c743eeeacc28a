"""Adding a further file to a dataset: new rows, and more votes or other cells for old ones."""
