"""The match model, and the weights and cutoffs that it estimates."""
