"""Addresses, discovery, sources, the entity model and the scene graph."""
