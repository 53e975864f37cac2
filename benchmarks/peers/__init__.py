"""Other tools, set up for the same jobs. Run them in an environment of their own."""
