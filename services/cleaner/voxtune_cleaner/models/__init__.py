"""The networks that cleaning runs."""
