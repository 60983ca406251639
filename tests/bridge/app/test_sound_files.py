"""Sound files on their way from a world, through the cache, to `play --sound`."""

import json
import wave

import numpy as np
import pytest
import soundfile

from tests.rig.sound import loudness
from tests.support.daemon import box, write_world
from tests.support.sounds import RATE, noise
from tests.support.sources import InProcessSource
from worldbridge.app.application import App
from worldbridge.app.display_options import DisplayOptions
from worldbridge.app.loop import Loop
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.cache.types.reference import AssetRef
from worldbridge.commands import play
from worldbridge.control.server import Control
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.settings import Settings, change_setting
from worldbridge.xr.audio.openal import SoundError
from worldbridge.xr.audio.recording import Recording
from worldbridge.xr.settings import SoundSettings


def test_play_saves_what_the_visitor_hears_and_repeats_exactly(tmp_path, monkeypatch, caplog):
    (assets := tmp_path / "a.world/assets").mkdir(parents=True)
    soundfile.write(assets / "noise.flac", np.column_stack([noise(), noise()]), RATE)
    (assets / "bad.mp3").write_text("Not found")
    entities = [
        box(number, (0, 1.7, 0), (0.1,) * 3, **{"ext-worldbridge": {"sound": {"path": path}}})
        for number, path in enumerate(("noise.flac", "bad.mp3"), 1)
    ]
    entities.append(box(3, (0, -0.5, 0), (20, 1, 20)))
    address = write_world(assets.parent, entities, camera={"position": [0, 1.7, 5]})
    steps = [{"t": 0, "move": [-2, 1.7, 0]}, {"t": 1, "move": [2, 1.7, 0]}, {"t": 2}]
    (script := tmp_path / "steps").write_text("\n".join(map(json.dumps, steps)))
    monkeypatch.setattr("worldbridge.app.world.SourceClient", InProcessSource)
    for name in ("first.wav", "second.wav"):
        play.command(address, script, sound=tmp_path / name)
    assert "bad.mp3: it is not a WAV, MP3, Ogg or FLAC file" in caplog.text
    with pytest.raises(SoundError, match=r"cannot write the sound to .*: Is a directory"):
        Recording(tmp_path, SoundSettings())
    assert (tmp_path / "first.wav").read_bytes() == (tmp_path / "second.wav").read_bytes()
    with wave.open(str(tmp_path / "first.wav")) as file:
        assert file.getparams()[:4] == (2, 2, RATE, 2 * RATE)
    heard, _ = soundfile.read(tmp_path / "first.wav")
    left, right = loudness(heard[RATE // 2 : RATE * 9 // 10])
    assert right > 2 * left > 0
    left, right = loudness(heard[-RATE // 2 :])
    assert left > 2 * right > 0


def test_sounds_load_only_for_a_listener_and_only_where_they_may_be_heard(tmp_path, monkeypatch):
    (assets := tmp_path / "a.world/assets").mkdir(parents=True)
    request = OpenOptions().request(write_world(assets.parent, [box(1)]), Settings())
    monkeypatch.setattr("worldbridge.app.world.SourceClient", InProcessSource)
    with World(request, Settings()) as world:
        for name, x, fields in [
            ("near", 5, {}),
            ("far", 1000, {}),
            ("horn", 1000, {"range": 2000}),
            ("music", 1000, {"positional": False}),
        ]:
            soundfile.write(path := assets / f"{name}.wav", noise(0.1), RATE)
            sound = Sound(AssetRef(path.as_uri(), "sound"), **fields)
            world.scene.add_local(Entity(position=(x, 0, 0), sound=sound))
        (assets / "near.wav").write_bytes(path.read_bytes()[:4844])
        world.settle((0, 0, 0))
        assert world.assets.progress.wanted == 0
        world.streamer.load_sounds()
        world.settle((0, 0, 0))
        loaded = {ref.url.rpartition("/")[2] for ref in world.scene.assets.loaded}
        assert loaded == {"near.wav", "horn.wav", "music.wav"}
        assert list(world.warnings) == [
            "near.wav: it is damaged or cut short, and ends after 0.1 s"
        ]


def test_a_daemon_with_no_display_is_silent_and_fetches_no_sounds(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDBRIDGE_NO_SOUND", "")
    settings = change_setting("discovery.browse", False)
    with (
        Control() as control,
        App(control, settings, OpenOptions(), None, daemon=True) as app,
        Loop(app, DisplayOptions(headset=False), daemon=True) as loop,
    ):
        for sound in Sound(recipe=Recipe("fire")), Sound(AssetRef("file:///a.wav", "sound")):
            app.world.scene.add_local(Entity(sound=sound))
        assert app.advance(0.1, Input()).audible.sounds
        loop.turn()
        assert (app.sound.process.starts, app.world.assets.progress.wanted) == (0, 0)
