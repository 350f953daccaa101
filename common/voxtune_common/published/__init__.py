"""Published weights: where they are on this machine, and how they come from the hub."""
