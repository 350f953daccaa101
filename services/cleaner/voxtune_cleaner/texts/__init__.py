"""What becomes of the texts, once a recogniser has listened."""
