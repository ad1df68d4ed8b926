"""Finds where a kernel indexes past `__local` memory, and the limits that keep the dispatcher from serving that."""
