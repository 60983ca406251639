"""What a visitor hears, measured in the file that `play --sound` writes."""

import json
import subprocess
import sys

import numpy as np
import soundfile
from pytest import approx

from tests.scene_sync.owf.kit import box, manifest, save
from tests.support.sounds import RATE, tone


def heard(address, folder, *script):
    """Returns a function that gives each ear's level between two times and two frequencies."""
    command = [sys.executable, "-m", "worldbridge", "play", address, "--script", "-"]
    lines = "\n".join(map(json.dumps, script)).encode()
    done = subprocess.run([*command, "--sound", folder / "a.wav"], input=lines, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    samples, _ = soundfile.read(folder / "a.wav")
    assert np.abs(samples).max() < 0.99

    def level(start, end, low=20, high=20_000):
        part = samples[round(start * RATE) : round(end * RATE)]
        hertz = np.fft.rfftfreq(len(part), 1 / RATE)
        spectrum = np.fft.rfft(part * np.hanning(len(part))[:, None], axis=0)
        return np.linalg.norm(spectrum[(low < hertz) & (hertz < high)], axis=0) / len(part)

    return level


def test_a_world_plays_its_soundtrack_its_ambience_and_sounds_that_triggers_switch(tmp_path):
    hide = {"on": {"event": "click"}, "action": {"action": "hide"}}
    world = manifest(
        box(1, "radio", (2, 1.7, 0), triggers=[hide], **{"ext-worldbridge": {"sound": "b.flac"}}),
        avatar={"spawn_position": [0, 1.7, 0], "spawn_look_at": [0, 1.7, -1]},
        ambience=[{"source": {"Hum": {"frequency": 200, "warmth": 0}}}],
        soundtrack={"path": "a.wav"},
    )
    (save(tmp_path / "world", world) / "assets").mkdir()
    for name, frequency in (("a.wav", 600), ("b.flac", 4000)):
        soundfile.write(tmp_path / "world/assets" / name, tone(frequency, 0.25), RATE)
    level = heard(tmp_path / "world", tmp_path, {"t": 1, "click": "radio"}, {"t": 2})
    for band in ((150, 250), (550, 650)):
        left, right = level(1.5, 2, *band)
        assert left == approx(right, rel=0.05) and left > 0.02
    left, right = level(0.3, 0.9, 3900, 4100)
    assert right > max(2 * left, 0.02)
    assert level(1.5, 2, 3900, 4100).max() < right / 100


def test_the_demo_has_sea_everywhere_a_fire_on_the_beach_and_wind_over_the_snow(tmp_path):
    level = heard(
        "demo",
        tmp_path,
        {"t": 0, "move": [3.2, 1.7, 16]},
        {"t": 1, "move": [-2.2, 1.7, 4.6]},
        {"t": 2, "move": [0, 3.14, -19]},
        {"t": 3},
    )
    shore, fire, snow = (level(start + 0.2, start + 0.95) for start in range(3))
    assert shore.min() > 0.005
    assert min(fire.sum(), snow.sum()) > 1.4 * shore.sum()
    left, right = level(1.2, 1.95, 2500)
    assert right > 1.5 * left
