"""Settles, from a sample of each file, how the files will be searched."""
