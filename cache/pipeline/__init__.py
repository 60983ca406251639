"""The asset process and its workers, which take each asset from a URL to a baked file."""
