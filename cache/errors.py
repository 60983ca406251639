"""The root of every failure that a user can cause or mend."""


class WorldbridgeError(Exception):
    """An expected failure. Its message is one line that names the cause."""


class LimitError(WorldbridgeError):
    """Something is larger than a setting allows."""


class AssetError(WorldbridgeError):
    """A file could not be fetched, or is not what it should be."""


class UnreachableError(AssetError):
    """A server did not answer, and may later."""
