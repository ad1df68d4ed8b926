"""Holds a plan against a target: what will fail there, what will be slow, and what each copy costs."""
