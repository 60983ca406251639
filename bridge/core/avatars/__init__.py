"""Avatars: how the other people in a world are shown. `peers.py` runs the other modules in turn."""
