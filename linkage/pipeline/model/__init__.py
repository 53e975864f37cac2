"""The match model: a probability for each candidate."""
