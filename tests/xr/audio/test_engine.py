"""The engine, heard through OpenAL's loopback device."""

import math

import numpy as np
import pytest
from msgspec import structs

from tests.rig.sound import loudness
from tests.support.sounds import bake, noise, tone
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.components.sound import Reverb, Sound
from worldbridge.scene_sync.graph.assets import SceneAssets
from worldbridge.scene_sync.graph.audible import Audible, OneShot, Playing
from worldbridge.xr.audio.device import Loopback
from worldbridge.xr.audio.engine import MOST_SOUNDS, Engine
from worldbridge.xr.audio.frames import FrameEncoder
from worldbridge.xr.audio.messages import NewWorld
from worldbridge.xr.audio.pcm import RATE, as_int16
from worldbridge.xr.settings import SoundSettings

AHEAD, RIGHT = (0.0, 0.0, -1.0), (1.0, 0.0, 0.0)
STEP = 0.02


class Studio:
    def __init__(self, folder):
        self.folder, self.assets, self.encoder = folder, SceneAssets(), FrameEncoder()
        self.engine, self.time = Engine(SoundSettings()), 0.0
        self.engine.attach(Loopback())

    def sound(self, samples, **fields):
        return Sound(bake(samples, self.folder, self.assets), **fields)

    def hear(self, seconds, *placed, **fields):
        """Plays pairs of a sound and its position. One-shots are in the first frame only."""
        sounds = tuple(Playing(key, sound) for key, (sound, _) in enumerate(placed))
        positions = np.array([position for _, position in placed]).reshape(-1, 3)
        audible, pieces = Audible(sounds=sounds, positions=positions, **fields), []
        for _ in range(round(seconds / STEP)):
            self.engine.take(self.encoder.encode(audible, self.time, self.assets))
            self.engine.update(STEP)
            pieces.append(self.engine.device.render(round(STEP * RATE)))
            self.time, audible.shots = self.time + STEP, ()
        return np.concatenate(pieces)

    def steady(self, *placed, **fields):
        return self.hear(0.6, *placed, **fields)[-RATE // 5 :]


@pytest.fixture
def studio(tmp_path):
    studio = Studio(tmp_path)
    yield studio
    studio.engine.attach(None)


def strength(samples, frequency):
    phases = np.exp(2j * np.pi * frequency * np.arange(len(samples)) / RATE)
    return 2 * abs(samples[:, 0] @ phases) / len(samples)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("origin", [0.0, 9e7])
def test_a_sound_on_the_right_is_louder_and_earlier_there(studio, channels, origin):
    sound = studio.sound(np.column_stack([noise()] * channels))
    heard = studio.steady((sound, (origin + 1, 0, 0)), listener=Pose((origin, 0, 0)))
    left, right = loudness(heard)
    assert right > 2 * left
    lag = np.correlate(heard[:4000, 0], heard[60:3940, 1]).argmax() - 60
    assert 20 < lag < 45


def test_it_follows_the_head(studio):
    placed = studio.sound(noise()), AHEAD
    left, right = loudness(studio.steady(placed))
    assert left == pytest.approx(right, rel=0.05)
    left, right = loudness(studio.steady(placed, listener=Pose(rotation=maths.from_yaw_pitch(1.5))))
    assert right > 2 * left


@pytest.mark.parametrize(
    ("falloff", "halfway"), [("inverse", 2 / 11), ("linear", 0.5), ("exponential", 0.1)]
)
def test_it_fades_with_distance(studio, falloff, halfway):
    sound = studio.sound(tone(500), near=2, range=20, falloff=falloff)
    inside, near, middle, edge = (
        loudness(studio.steady((sound, (0, 0, -metres))))[0] for metres in (1.5, 2, 11, 20)
    )
    assert (inside / near, middle / near) == pytest.approx((1, halfway), rel=0.05)
    assert edge < 1e-6


def test_a_sound_with_no_place_keeps_its_channels(studio):
    sound = studio.sound(np.column_stack([tone(500), tone(500) * 0]), positional=False)
    heard = studio.steady((sound, (1e6, 0, 0)))
    assert loudness(heard) == pytest.approx([loudness(tone(500)), 0], rel=0.01, abs=1e-6)


def test_each_volume_scales_its_own_sounds(studio):
    pitches = {"world": 300, "effects": 500, "music": 700}
    placed = [
        (studio.sound(tone(pitch), positional=False, category=name, volume=0.5), AHEAD)
        for name, pitch in pitches.items()
    ]
    studio.engine.settings = SoundSettings(master=0.5, world=1, effects=0, music=0.5)
    heard = studio.steady(*placed, gains=np.array([0.8, 1, 1]))
    found = [strength(heard, pitch) / 0.25 for pitch in pitches.values()]
    assert found == pytest.approx([0.2, 0, 0.125], abs=0.002)


def test_sounds_come_and_go_without_clicks(studio):
    sound = studio.sound(np.full(RATE, 0.5), positional=False)
    heard = [studio.hear(0.1), studio.hear(0.4, (sound, AHEAD)), studio.hear(0.4)]
    assert heard[1][-1] == pytest.approx([0.5, 0.5], rel=0.01)
    assert np.abs(np.diff(np.concatenate(heard), axis=0)).max() < 0.005
    assert studio.engine.silent


def test_only_the_loudest_are_played_and_the_rest_take_their_places(studio):
    crowd = [(studio.sound(tone(500), volume=0.01), AHEAD)] * MOST_SOUNDS
    quiet = studio.sound(tone(900), volume=0.005), AHEAD
    assert strength(studio.steady(quiet, *crowd), 900) < 1e-5
    assert strength(studio.steady(quiet, *crowd[1:]), 900) > 1e-4
    shot = OneShot(studio.sound(tone(1500)), AHEAD)
    assert strength(studio.steady(quiet, *crowd, shots=(shot,)), 1500) > 0.02


def test_a_sound_that_comes_into_range_has_kept_time(studio):
    samples = np.concatenate([tone(300), tone(600), tone(900)])
    sound = studio.sound(samples, offset=1.0, pitch=2.0, loop=False, range=5)
    studio.hear(0.6, (sound, (9, 0, 0)))
    heard = studio.hear(0.3, (sound, AHEAD))
    assert strength(heard, 1800) > 30 * strength(heard, 1200)
    assert loudness(studio.steady((sound, AHEAD))).max() < 1e-6


def test_changing_a_sounds_volume_does_not_restart_it(studio):
    sound = studio.sound(np.linspace(0, 0.5, RATE), positional=False, loop=False, volume=0.5)
    studio.hear(0.2, (sound, AHEAD))
    heard = studio.hear(0.4, (structs.replace(sound, volume=1.0), AHEAD))
    assert heard[-1, 0] == pytest.approx(0.3, abs=0.005)


def test_music_catches_up_with_world_time(studio):
    music = studio.sound(np.linspace(0, 0.5, 5 * RATE), positional=False, category="music")
    studio.hear(0.2, (music, AHEAD))
    studio.time += 2
    assert studio.hear(0.4, (music, AHEAD))[-1, 0] == pytest.approx(0.26, abs=0.005)


def test_a_one_shot_keeps_its_attack_and_plays_once(studio):
    heard = studio.hear(0.4, shots=(OneShot(studio.sound(np.full(4800, 0.5), positional=False)),))
    assert np.count_nonzero(heard[:, 0] > 0.45) == pytest.approx(4800, abs=20)
    assert loudness(heard[9600:]).max() < 1e-6


def test_a_reverb_rings_on_for_its_decay(studio):
    def tail(reverb):
        studio.hear(1.0, reverb=reverb)
        shot = OneShot(studio.sound(noise()[:2400]), AHEAD)
        return loudness(studio.hear(0.6, shots=(shot,), reverb=reverb)[-4800:]).mean()

    dry, short, long, dry_again = map(tail, (None, Reverb(0.5, 1), Reverb(4, 1), None))
    assert long > 30 * short > 0
    assert long > 1e-3
    assert max(dry, dry_again) < 1e-6


def test_leaving_a_world_ends_its_sounds(studio):
    sound = studio.sound(noise(5))
    studio.hear(0.2, (sound, AHEAD), shots=(OneShot(sound, RIGHT),))
    studio.engine.take(NewWorld())
    assert loudness(studio.steady()).max() < 1e-6


def test_a_bad_sound_costs_only_itself(studio):
    gone, good = studio.sound(noise()), studio.sound(tone(500))
    studio.folder.joinpath(gone.file.url).unlink()
    odd = [
        (structs.replace(good, volume=0.1, **{name: value}), AHEAD)
        for name in ("pitch", "offset", "near", "range")
        for value in (math.nan, math.inf, -1.0, 0.0)
    ]
    others = (good, (math.nan, 0, 0)), (Sound(AssetRef("later.wav", "sound")), AHEAD)
    hum = Sound(recipe=Recipe("hum", frequency=300), positional=False), AHEAD
    heard = studio.steady((gone, AHEAD), *odd, *others, hum)
    assert np.isfinite(heard).all()
    assert strength(heard, 300) > 0.02
    assert [w.partition(":")[0] for w in studio.engine.warnings] == ["0.wav cannot be played"]


def test_a_stream_is_placed_and_outlasts_running_dry_and_a_new_device(studio):
    engine = studio.engine
    stream = engine.open_stream(placed=True)
    stream.position = RIGHT
    for turn in range(3):
        stream.queue(as_int16(noise(0.1)))
        assert stream.queued == pytest.approx(0.1)
        left, right = loudness(studio.hear(0.2))
        assert right > 2 * left > 0
        assert stream.queued == 0
        if turn:
            engine.attach(None)
            engine.attach(Loopback())
    assert stream.underruns == 1
    stream.close()
    studio.hear(0.4)
    assert engine.silent


def test_a_stereo_stream_goes_straight_to_the_ears_at_the_volume_of_voices(studio):
    studio.engine.settings = SoundSettings(voices=0.5)
    stream = studio.engine.open_stream(placed=False)
    for piece in np.split(np.column_stack([tone(500), tone(500) * 0]), 100):
        stream.queue(as_int16(piece))
    expected = loudness(tone(500)) / 2, 0
    assert loudness(studio.steady()) == pytest.approx(expected, rel=0.01, abs=1e-6)
