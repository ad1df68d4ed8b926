"""`clspec verify`: replays a capture through the dispatcher, and gives a verdict."""
