"""Turns cleaned records into Bloom filters, words and blocking atoms."""
