"""How a recogniser's text is compared with what was said."""
