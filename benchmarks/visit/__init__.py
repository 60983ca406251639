"""The parts of `worlds.py`."""
