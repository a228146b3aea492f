"""Measurements beside the peers. Run `python -m benchmarks [SUITE ...]`."""
