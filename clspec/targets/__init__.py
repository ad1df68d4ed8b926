"""What a copy costs on a GPU: known limits, clang's estimates, and builds on a real device."""
