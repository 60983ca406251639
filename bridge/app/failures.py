"""The words for an exception that the program outlives."""

import logging

from worldbridge.base.errors import WorldbridgeError

log = logging.getLogger(__name__)


def explain_failure(what: str, error: Exception) -> str:
    """One line for the user. An error that nobody expected is also logged, with its trace."""
    if isinstance(error, WorldbridgeError | OSError):
        return str(error)
    reason = f"{what} failed unexpectedly: {type(error).__name__}: {error}"
    log.error("%s", reason, exc_info=error)
    return reason
