"""Overte: its exported worlds, its live domains, and its directory of places."""
