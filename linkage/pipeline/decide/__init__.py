"""Ranks each record's candidates, and turns them into zones and links."""
