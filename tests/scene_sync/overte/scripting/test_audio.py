"""Scripts' sounds, from real files."""

import numpy as np
import pytest
import soundfile

from tests.scene_sync.overte.scripting.harness import on_preload
from worldbridge.cache.types.reference import Origin


@pytest.fixture(autouse=True)
def tones(tmp_path):
    for name in ("tone.wav", "tone.mp3"):
        soundfile.write(tmp_path / name, np.sin(np.arange(16_000) / 5) / 2, 16_000)


def sounds(world):
    return [entity for entity in world.session.publisher.entities.values() if entity.sound]


@pytest.mark.parametrize("name", ["tone.wav", "tone.mp3"])
def test_a_sound_loads_plays_and_finishes(scripted, name):
    code = f"""
        const sound = SoundCache.getSound(Script.resolvePath("{name}"));
        print(sound.downloaded);
        sound.ready.connect(() => {{
            const began = Date.now(), injector = Audio.playSound(sound, {{pitch: 0.5}});
            print(sound.downloaded, Math.round(sound.duration), injector.isPlaying());
            injector.finished.connect(() =>
                print(Math.round((Date.now() - began) / 1000), injector.playing));
        }});"""
    world = scripted(on_preload(code)).advance(1.5)
    (entity,) = sounds(world)
    assert entity.sound.file.url.endswith(name)
    assert (entity.sound.positional, entity.sound.loop, entity.sound.pitch) == (False, False, 0.5)
    assert world.advance(3.5).printed == ["false", "true 1 true", "2 false"]
    assert sounds(world) == [] and world.warnings == []


def test_a_loop_is_changed_restarted_and_stopped_and_is_no_entity_to_scripts(scripted):
    code = """
        const options = {loop: true, position: {x: 1, y: 0, z: 0}, volume: 0.5};
        const injector = Audio.playSound(SoundCache.getSound("tone.wav"), options);
        Script.setTimeout(() => injector.setOptions({position: [2, 0, 0], volume: 0.25}), 4000);
        Script.setTimeout(() => injector.restart(), 5000);
        Script.setTimeout(() => print(Entities.findEntities(Vec3.ZERO, 99).length), 5500);
        Script.setTimeout(() => injector.stop(), 6000);"""
    world = scripted(on_preload(code))
    (first,), (changed,), (again,) = (sounds(world.advance(step)) for step in (3.5, 1, 1))
    assert (first.position, first.sound.volume, first.sound.positional) == ((1, 0, 0), 0.5, True)
    assert (changed.position, changed.sound.volume, changed.sound.loop) == ((2, 0, 0), 0.25, True)
    assert first.key == changed.key != again.key and again.sound == changed.sound
    assert sounds(world.advance(1)) == [] and world.printed == ["1"]


def test_a_remote_world_cannot_load_a_local_sound(scripted):
    code = """
        const sound = SoundCache.getSound("tone.wav");
        Audio.playSound(sound).finished.connect(() => print(sound.downloaded));"""
    world = scripted(on_preload(code), origin=Origin()).advance(0.2)
    assert world.printed == ["false"]
    (warning,) = world.warnings
    assert warning.startswith("tone.wav: ")


def test_with_sound_off_no_file_is_fetched(scripted):
    code = 'const s = SoundCache.getSound("absent.wav"); s.ready.connect(() => print(s.duration));'
    world = scripted(on_preload(code), request={"sounds": False}).advance(0.2)
    assert world.printed == ["0"] and world.warnings == []


@pytest.mark.parametrize(
    ("step", "setting"),
    [
        ('Audio.playSound(SoundCache.getSound("tone.wav"), {loop: true})', "scripts.sounds"),
        ('SoundCache.getSound("tone.wav?" + n)', "scripts.sound_files"),
    ],
)
def test_a_flood_of_sounds_silences_that_script_alone(scripted, step, setting):
    files = {"flood.js": on_preload(f"for (let n = 0; n < 9; n++) {step};")}
    quiet = on_preload('Audio.playSound(SoundCache.getSound("tone.mp3"), {loop: true});')
    world = scripted("flood.js", quiet, files=files, sounds=3, sound_files=3).advance(0.2)
    (warning,) = world.warnings
    assert warning.startswith("the script flood.js was stopped") and setting in warning
    assert [entity.name for entity in sounds(world)] == ["tone.mp3"]
