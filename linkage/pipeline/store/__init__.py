"""Writes a run's folder."""
