"""Models that answer like annotators, from a row's text or picture and the names of the classes."""
