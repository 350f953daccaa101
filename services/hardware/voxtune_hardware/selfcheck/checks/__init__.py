"""A module for each kind of check. Its `run(bench)` returns the result, or raises CheckFailed."""
