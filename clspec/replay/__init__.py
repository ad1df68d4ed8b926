"""Runs captured launches again on a device, in a process of its own, and compares and times them."""
