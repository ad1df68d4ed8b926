"""Reads C and C++ into the common form."""
