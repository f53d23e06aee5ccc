"""A small encoder, fine-tuned to answer one task's questions."""
