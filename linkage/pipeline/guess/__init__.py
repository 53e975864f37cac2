"""Guesses which columns to link on, from their headers and values."""
