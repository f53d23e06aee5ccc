"""`local:` models. Only `model` may be imported before torch is known to be there."""
