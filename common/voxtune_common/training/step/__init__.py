"""One update of the weights, and what makes it fast."""
