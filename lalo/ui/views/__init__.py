"""The parts that the pages are laid out from."""
