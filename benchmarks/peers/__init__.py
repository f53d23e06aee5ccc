"""annotary beside spacy-llm and LangExtract."""
