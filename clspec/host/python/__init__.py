"""Reads Python into the common form."""
