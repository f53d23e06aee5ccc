"""Language models behind one seam, and the cache and retries that wrap it."""
