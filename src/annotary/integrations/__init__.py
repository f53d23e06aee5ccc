"""Other libraries' front doors. Each needs its own extra."""
