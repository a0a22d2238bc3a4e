"""Simulated robots, scripted bags and closed-loop trials that the tests and the benchmarks share."""
