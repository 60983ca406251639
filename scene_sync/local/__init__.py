"""Worlds that are files: opening them, and noticing when their author saves."""
