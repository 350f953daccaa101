"""Turns a job into stages, and fits each stage's settings to a device."""
