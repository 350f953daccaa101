"""Calibrates the planner's memory figures. The product only reads the result."""
