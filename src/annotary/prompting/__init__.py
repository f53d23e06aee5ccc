"""Ask a language model: write the prompt, read the reply, ground what it says."""
