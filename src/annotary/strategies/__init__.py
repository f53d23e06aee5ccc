"""Ways to combine answerers. None names a task."""
