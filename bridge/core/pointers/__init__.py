"""Pointing and clicking, with a controller's ray or the mouse."""
