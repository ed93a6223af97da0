"""Latency and quality, beside the peers. Runs from a checkout."""
