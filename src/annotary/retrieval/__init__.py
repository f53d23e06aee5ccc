"""Choose the lessons that stand before a question as demonstrations."""
