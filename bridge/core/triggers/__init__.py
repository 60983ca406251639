"""Triggers: when they fire, and what they then do."""
