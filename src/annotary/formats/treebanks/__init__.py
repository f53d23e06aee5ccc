"""Column layouts with a word on each line: CoNLL-U, and those for semantic roles."""
