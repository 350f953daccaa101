"""Saving a run to the object store, and resuming it."""
