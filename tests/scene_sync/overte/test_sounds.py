from tests.scene_sync.overte.worlds import Opened, entity
from worldbridge.scene_sync.components.sound import Reverb
from worldbridge.scene_sync.graph.zones import Zones

SOUNDS = [
    entity("mixed", "Sound", soundURL="a.mp3", volume=0.5, pitch=2, timeOffset=3, visible=False),
    entity("local", "Sound", soundURL="a.mp3", localOnly=True, positional=False, loop=False),
    entity("stopped", "Sound", soundURL="a.mp3", localOnly=True, playing=False),
    entity("blank", "Sound", localOnly=True),
    entity("radio", userData='{"worldbridge": {"sound": "b.ogg"}}'),
]


def heard(opened):
    return {one.name for one in opened.publisher.entities.values() if one.sound}


def test_an_export_plays_every_sound_entity_that_is_playing():
    opened = Opened(*SOUNDS, base="https://example.test/w/world.json")
    assert heard(opened) == {"mixed", "local", "radio"}
    mixed, local, radio = (opened[name].sound for name in ("mixed", "local", "radio"))
    assert (mixed.volume, mixed.pitch, mixed.offset, mixed.while_hidden) == (0.5, 2, 3, True)
    assert (mixed.positional, mixed.loop, local.positional, local.loop) == (
        True,
        True,
        False,
        False,
    )
    assert (radio.file.url, radio.file.kind) == ("https://example.test/w/b.ogg", "sound")
    assert opened.store.summary() is None


def test_what_a_domain_mixes_is_not_played_twice():
    assert heard(Opened(*SOUNDS, server_mixes=True)) == {"local", "radio"}


def test_a_zones_reverb_holds_inside_it():
    audio = {"reverbEnabled": True, "reverbTime": 3, "reverbWetLevel": 25}
    hall = entity("hall", "Zone", dimensions=[10, 10, 10], audio=audio)
    scene = Opened(hall, entity("nook", "Zone", dimensions=[2, 2, 2])).scene()
    zones = Zones(scene)
    zones.update((0, 0, 0))
    assert scene.environment.reverb == Reverb(3, 0.25)
    zones.update((9, 0, 0))
    assert scene.environment.reverb is None
