"""`worldbridge logout`."""

from worldbridge.scene_sync.overte.account import log_out


def command() -> None:
    """Forget the Overte account's key, and visit domains as a guest."""
    print("Signed out." if log_out() else "Nobody was signed in.")
