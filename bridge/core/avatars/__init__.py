"""The other people in a world."""
