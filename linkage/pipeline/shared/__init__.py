"""What every stage may use: the run's arrays, stored files, text, hashes and filters."""
