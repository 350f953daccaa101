"""Decides which queued task runs on which devices, and starts it."""
