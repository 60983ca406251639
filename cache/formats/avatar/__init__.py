"""Loads a model as an avatar: with a skeleton to pose it by, and within the limits for avatars."""
