"""`clspec tune`: searches for faster copies of captured kernels on a real device. Start reading at session.py."""
