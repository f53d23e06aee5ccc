"""Built-in tag sets, and PropBank's frames."""
