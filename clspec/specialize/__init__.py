"""Decides which copies a kernel can have, and which helpers must be cloned for them."""
