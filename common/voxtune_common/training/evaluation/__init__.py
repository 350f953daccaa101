"""Scoring weights on held-out clips, with samples to hear and read."""
