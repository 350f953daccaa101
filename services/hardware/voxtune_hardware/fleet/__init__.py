"""The workers that are up, and those that could be started."""
