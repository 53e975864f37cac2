"""Finding and listing pairs, for managers."""
