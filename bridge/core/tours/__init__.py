"""Guided tours, which take the visitor from stop to stop."""
