"""The mixers that a visit talks to. One that is missing or silent never ends the visit."""

from collections.abc import Callable

from worldbridge.scene_sync.overte.visit import MixerClient, Visit

MIXERS: dict[bytes, Callable[[Visit], MixerClient]] = {}
"""By server role. Each is made once for a visit."""
