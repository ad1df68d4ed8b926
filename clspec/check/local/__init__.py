"""How much `__local` memory a kernel declares, and where it indexes past an array."""
