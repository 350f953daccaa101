"""From a recording of any length to its segments and words, for every family."""
