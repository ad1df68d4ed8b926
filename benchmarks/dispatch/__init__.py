"""What the dispatcher adds to a launch and to the creation of a program."""
