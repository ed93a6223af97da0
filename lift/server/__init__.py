"""`lift serve`: a local page and HTTP API."""
