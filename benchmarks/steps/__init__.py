"""Times each trainer's real loop against a baseline. `--help` has the method."""
