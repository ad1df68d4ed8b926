"""What the copies gain on a GPU, and what they cost."""
