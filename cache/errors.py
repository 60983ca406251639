"""The ways in which an asset can fail to load."""

from worldbridge.base.errors import WorldbridgeError


class AssetError(WorldbridgeError):
    """A file could not be fetched, or is not what it should be."""


class DamagedError(AssetError):
    """A packed file is there, but cannot be unpacked."""


class UnreachableError(AssetError):
    """A server did not answer, and may later."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause
        """The seconds that it asked to be left alone for."""


class EvictedError(WorldbridgeError):
    """A file left the cache between being fetched and being read."""
