"""The base classes for every failure that a user can cause or fix."""


class WorldbridgeError(Exception):
    """An expected failure. Its message is one line that names the cause."""


class LimitError(WorldbridgeError):
    """Something is larger than a setting allows."""
