from typing import get_args

import numpy as np
import pytest
from pytest import approx

from worldbridge.scene_sync.components.recipe import Hit, Loop, Recipe, Tone
from worldbridge.xr.audio.pcm import RATE
from worldbridge.xr.audio.synthesis import nature, synthesise


@pytest.fixture(autouse=True)
def short_loops(monkeypatch):
    monkeypatch.setattr(nature, "_SHORT", 2 * RATE)


def power(samples):
    return np.fft.rfftfreq(len(samples), 1 / RATE), np.abs(np.fft.rfft(samples)) ** 2


def centre(samples):
    hertz, powers = power(samples)
    return hertz @ powers / powers.sum()


def pitch(samples):
    hertz, powers = power(samples)
    return hertz[powers.argmax()]


@pytest.mark.parametrize("kind", [*get_args(Loop), *get_args(Tone)])
def test_a_loop_is_audible_unclipped_and_has_no_seam(kind):
    samples = synthesise(Recipe(kind, 1.0, 1.0))
    assert 0.03 < samples.std() < 0.2
    assert np.abs(samples).max() <= 0.95
    steps = np.abs(np.diff(np.roll(samples, 500)[:1000]))
    assert steps[499] <= 1.01 * np.delete(steps, 499).max()
    assert kind == "white_noise" or centre(samples) < 5000


def test_a_recipe_always_gives_the_same_samples_and_its_numbers_matter():
    drizzle = synthesise(Recipe("rain", 0.0))
    assert np.array_equal(drizzle, synthesise(Recipe("rain", 0.0)))
    assert synthesise(Recipe("rain", 1.0)).std() > 3 * drizzle.std()
    quiet, crackling = (synthesise(Recipe("fire", detail=detail)) for detail in (0.0, 1.0))
    assert np.abs(crackling).max() > 2 * np.abs(quiet).max()


def test_wide_weather_differs_between_the_ears():
    left, right = synthesise(Recipe("rain"), wide=True).T
    assert left.std() == approx(right.std(), rel=0.05)
    assert 0.3 < np.corrcoef(left, right)[0, 1] < 0.8


def test_tones_have_their_pitch_and_filter():
    assert pitch(synthesise(Recipe("hum", frequency=123.4))) == approx(123.4, abs=0.2)
    low, high = (
        centre(synthesise(Recipe("white_noise", frequency=1000, filter=kind)))
        for kind in ("lowpass", "highpass")
    )
    assert low < 1000 < 8000 < high
    tune = synthesise(Recipe("tune", notes=((0, 0.5, 440), (0.5, 0.5, 660), (1, 0.5, 0))))
    assert len(tune) == 1.5 * RATE
    assert [pitch(part) for part in np.split(tune, 3)[:2]] == [440, 660]


@pytest.mark.parametrize("kind", get_args(Hit))
def test_a_hit_depends_on_its_material_and_seed_and_ends_in_silence(kind):
    wood, glass, other = (
        synthesise(Recipe(kind, material=material, seed=seed))
        for material, seed in (("wood", 0), ("glass", 0), ("wood", 1))
    )
    assert centre(glass) > 2 * centre(wood)
    assert not np.allclose(wood[:2000], other[:2000], atol=0.02)
    assert abs(wood[0]) + abs(wood[-1]) + abs(glass[-1]) < 0.01
