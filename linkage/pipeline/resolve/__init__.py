"""Says which records are one: within a file, and across its versions."""
