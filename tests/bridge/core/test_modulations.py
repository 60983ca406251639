import math

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.visits import run
from tests.scene_sync.owf.kit import Shown, box, manifest
from tests.support.scenes import sync
from worldbridge.cache.types.audio import LEVELS_A_SECOND, Audio
from worldbridge.core.simulation import Simulation

TRACK = {
    "duration": 4,
    "bpm": 120,
    "beat_offset": 0.25,
    "energy": [0, 1, 0.5],
    "stems": {"drums": [0.2], "other": [0.9]},
}


def modulation(target, signal, low=0, high=1, **more):
    return {"target": target, "signal": signal, "range": [low, high], **more}


def simulated(*modulations, entity=None, **world):
    shown = Shown(manifest(box(1, modulations=list(modulations), **entity or {}), **world))
    assert not shown.warnings
    simulation = Simulation(shown.scene())
    simulation.publisher = shown.publisher
    return simulation


def height_at(simulation, time):
    simulation.show_at(time)
    return simulation.scene.position(0)[1]


@pytest.mark.parametrize(
    ("signal", "time", "value"),
    [
        ("energy", 1.5, 0.75),
        ("energy", 3.9, 0.5),
        ("energy", 4.25, 0.25),
        ("beat", 0.25, 1),
        ("beat", 0.625, 0.25),
        ("bass", 0.5, 0.5),
        ("highs", 0.5, 0.9),
        ({"stem": "drums"}, 1, 0.2),
        ({"stem": "vocals"}, 1, 1),
        ({"oscillator": {"frequency": 2}}, 0.125, 1),
        ({"constant": 7}, 0, 1),
    ],
)
def test_each_signal(signal, time, value):
    simulation = simulated(modulation("offset_y", signal), soundtrack=TRACK)
    assert height_at(simulation, time) == approx(value)


def test_a_loaded_soundtrack_gives_its_own_bass_and_length():
    simulation = simulated(modulation("offset_y", "bass"), soundtrack=TRACK | {"path": "a.ogg"})
    scene, levels = simulation.scene, np.repeat([[0.125, 0], [0.75, 0]], LEVELS_A_SECOND, axis=0)
    (ref,) = scene.assets.owners
    scene.assets.provide(ref, Audio(np.zeros((2000, 1), np.int16), 1000, levels))
    assert [height_at(simulation, time) for time in (0.5, 1.5, 2.5)] == [0.125, 0.75, 0.125]


def test_factors_multiply_offsets_add_and_nothing_builds_up_or_stays_behind():
    half = {"constant": 0.5}
    targets = ["scale", "scale", "offset_y", "offset_y", "emissive", "light_intensity"]
    simulation = simulated(
        *(modulation(target, half, 1, 3) for target in targets),
        modulation("opacity", half),
        modulation("scale", "energy", 5, 9),
        modulation("offset_y", "beat", 5, 9),
        entity={"material": {"color": [1, 1, 1, 1]}},
    )
    scene, publisher = simulation.scene, simulation.publisher

    def state():
        run(simulation, 0.1)
        return scene.world[0, 0, 0], scene.position(0)[1], *scene.glow[0], scene.colour[0, 3]

    assert state() == (4, 4, 2, 2, 0.5)
    assert scene.values["material"][0].alpha_mode == "blend"
    publisher.put(replace(publisher.entities[1], modulations=None))
    sync(publisher, scene)
    assert state() == (1, 0, 1, 1, 1)


def test_a_modulation_builds_on_a_behaviour():
    bob = {"behaviors": [{"Bob": {"amplitude": 1, "frequency": 1}}]}
    simulation = simulated(modulation("offset_y", {"constant": 1}, 0, 2), entity=bob)
    run(simulation, 0.25)
    assert simulation.scene.position(0)[1] == approx(3)


def test_smoothing_lags_by_its_time_constant():
    simulation = simulated(
        modulation("offset_y", "energy", smoothing=0.5), soundtrack={"energy": [0, 1]}
    )
    run(simulation, 1)
    assert simulation.scene.position(0)[1] == approx(1 - 0.5 * (1 - math.exp(-2)), abs=0.02)
