"""Shared rooms: what one guest moves, triggers, marks or breaks happens for all."""
