"""The people of a deduplication or an index, as managers and reviewers are shown them."""
