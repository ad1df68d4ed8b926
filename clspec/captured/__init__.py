"""A capture as a SRC: its programs as kernel source, its launches as recorded ones, and their places in the tree."""

from clspec.captured.library import program_library

__all__ = ["program_library"]
