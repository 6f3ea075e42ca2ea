"""A prepared set's files."""
