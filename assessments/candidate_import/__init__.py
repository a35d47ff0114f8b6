"""Reading a list of candidates from a file, and planning its import."""
