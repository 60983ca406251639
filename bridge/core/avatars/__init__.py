"""Avatars: how the other people in a world are shown."""
