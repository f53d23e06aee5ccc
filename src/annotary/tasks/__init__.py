"""Each task is a short program of questions, run forwards to annotate and backwards to teach."""
