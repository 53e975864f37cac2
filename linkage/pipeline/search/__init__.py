"""Finds the pairs worth a closer look, without comparing them all."""
