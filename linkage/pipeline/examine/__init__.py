"""Looks closely at those pairs, and gives the match model its evidence."""
