"""The typed, immutable values that entities are made of, whichever protocol they came by.

A new component needs a field in `Entity` and a member in the scene's `Topic`.
"""
