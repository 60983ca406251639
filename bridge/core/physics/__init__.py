"""Collision and rigid bodies, near the visitor and whatever is awake."""
