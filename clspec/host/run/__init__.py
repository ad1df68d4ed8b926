"""Runs host functions on values that may be unknown."""
