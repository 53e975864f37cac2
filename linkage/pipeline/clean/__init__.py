"""Turns values as people type them into values that can be compared."""
