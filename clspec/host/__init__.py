"""Which kernel is launched at which sizes, and why."""
