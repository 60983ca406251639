"""Overte's Sound entities, and the reverb of its zones."""

from worldbridge.cache.net import urls
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.sound import Reverb, Sound
from worldbridge.scene_sync.overte.properties import Properties

_FULL_VOLUME_WITHIN = 2.0
_RANGE = 250.0
"""Overte's sounds have no range. This far away one is 42 dB down."""


def sound_of(values: Properties, base: str, server_mixes: bool) -> Sound | None:
    """What we play ourselves. The rest reaches us in the audio mixer's stream."""
    url = values["soundURL"].strip()
    if not (url and values["playing"]) or (server_mixes and not values["localOnly"]):
        return None
    return Sound(
        AssetRef(urls.resolve(base, url), "sound"),
        volume=min(max(values["volume"], 0.0), 1.0),
        loop=values["loop"],
        pitch=min(max(values["pitch"], 1 / 16), 16.0),
        offset=max(values["timeOffset"], 0.0),
        positional=values["positional"],
        near=_FULL_VOLUME_WITHIN,
        range=_RANGE,
        while_hidden=True,
    )


def reverb_of(values: Properties) -> Reverb | None:
    if not values["audio.reverbEnabled"]:
        return None
    wet = min(max(values["audio.reverbWetLevel"] / 100, 0.0), 1.0)
    return Reverb(min(max(values["audio.reverbTime"], 0.1), 20.0), wet)
