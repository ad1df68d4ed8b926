"""The kernel front end: finds definitions in unpreprocessed text, and tells what each one uses."""
