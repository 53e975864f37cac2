"""Data marts, and the writers of each format."""
