"""One reader per format. Each gives a ``Table``, or a dictionary of named arrays."""
