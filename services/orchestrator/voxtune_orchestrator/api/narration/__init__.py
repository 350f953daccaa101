"""Speaks a book or a script: cuts it into pieces, casts their voices, and has each one made and checked."""
