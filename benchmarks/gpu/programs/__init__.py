"""Unmodified programs, timed with and without tuning."""
