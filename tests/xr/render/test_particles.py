"""Overte's particles, from an export's properties to the picture."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.scene_sync.overte.worlds import Opened, entity
from tests.support.scenes import sync
from tests.xr.render.studio import DARK, texture, view_of
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.graph.frame import FrameState

STILL = {
    "emitSpeed": 0,
    "speedSpread": 0,
    "emitAcceleration": [0, 0, 0],
    "emitOrientation": [0, 0, 0, 1],
    "particleRadius": 0.1,
    "emitRate": 20,
    "lifespan": 2,
    "textures": "square.png",
}
SINGLE = {"emitRate": 0.5, "particleRadius": 1}
SIDE, REACH = 64, 2
VIEW = view_of((0, 0, 100), size=(SIDE, SIDE), fov=2 * math.degrees(math.atan(REACH / 100)))


class Emitting:
    def __init__(self, studio, **properties):
        self.studio, self.world = (
            studio,
            Opened(entity("it", "ParticleEffect", **STILL | properties)),
        )
        self.scene = self.world.scene()
        self.scene.environment = DARK
        self.scene.assets.provide(
            self.world["it"].emitter.texture, texture(np.full((4, 4, 3), 255))
        )

    def edit(self, time, **properties):
        self.world.put(entity("it", "ParticleEffect", **properties))
        sync(self.world.publisher, self.scene)
        self.scene.emissions.advance(self.scene, time)

    def picture(self, time):
        return self.studio.shoot(self.scene, VIEW, FrameState(time))[..., :3]

    def lit(self, time):
        """The x and y of each lit pixel, in metres."""
        rows, columns = np.nonzero(self.picture(time).max(axis=2) > 128)
        return (np.array([columns, SIDE - 1 - rows]) + 0.5) * 2 * REACH / SIDE - REACH


def span(values):
    return approx((values.min(), values.max()), abs=0.13)


@pytest.mark.parametrize(("trails", "reach"), [(True, (-1, 1)), (False, (1, 1))])
def test_particles_stay_where_they_were_born_only_if_they_trail(studio, trails, reach):
    it = Emitting(studio, emitterShouldTrail=trails, position=[-1, 0, 0])
    for step in range(21):
        it.edit(step / 20, position=[step / 10 - 1, 0, 0])
    assert span(it.lit(1)[0]) == reach
    it.edit(3.5)
    assert span(it.lit(3.5)[0]) == (1, 1)
    assert len(it.scene.emissions.spans) == 1


def test_a_picture_at_a_time_has_the_trail_that_led_there(studio):
    it = Emitting(
        studio, emitterShouldTrail=True, position=[-9, 0, 0], velocity=[1, 0, 0], damping=0
    )
    simulation = Simulation(it.scene, VisitorSettings())
    simulation.show_at(0)
    simulation.show_at(10)
    assert span(it.lit(10)[0]) == (-1, 1)


def test_an_edit_leaves_the_particles_in_the_air_on_their_way(studio):
    spray = {"emitSpeed": 1, "polarFinish": 3, "emitRate": 10}
    edited, untouched = Emitting(studio, **spray), Emitting(studio, **spray)
    edited.edit(1)
    edited.edit(1.01, emitRate=13, emitSpeed=0, lifespan=5, polarFinish=1)
    assert (edited.picture(1.05) == untouched.picture(1.05)).all()
    edited.edit(1.06, color=[255, 0, 0])
    assert edited.picture(1.06).max(axis=(0, 1)).tolist() == [255, 0, 0]


def test_an_emitter_that_is_switched_off_runs_out_and_starts_again_from_nothing(studio):
    it = Emitting(studio, emitSpeed=0.9, emitOrientation=[-1, 0, 0, 1])
    it.edit(0)
    it.edit(0.01, isEmitting=False)
    assert span(it.lit(1)[1]) == (0.9, 1.8)
    assert not it.lit(2.1).size
    it.edit(2.11, isEmitting=True)
    assert span(it.lit(3.1)[1]) == (0, 0.9)


def test_an_emitter_edited_in_every_frame_keeps_a_short_past(studio):
    it = Emitting(studio, emitterShouldTrail=True)
    for step in range(300):
        it.edit(step / 90, position=[step, 0, 0], emitRate=20 + step % 7)
    assert len(it.scene.emissions.spans) <= 34


def test_too_many_particles_cut_lives_short(studio):
    it = Emitting(studio, emitSpeed=1, emitOrientation=[-1, 0, 0, 1], maxParticles=20)
    assert span(it.lit(0)[1]) == (0, 1)


@pytest.mark.parametrize(
    ("properties", "time", "half_side"),
    [
        ({}, 1, 0.707),  # the radius reaches the corners
        ({"particleSpin": math.pi / 4}, 1, 1),
        ({"rotateWithEntity": True, "rotation": [0, 0, 0.383, 0.924]}, 1, 1),
        # A quarter through its life, the parabola is three quarters of the way to its peak.
        ({"radiusStart": 0, "particleRadius": 2, "radiusFinish": 0}, 0.5, 1.5 * 0.707),
    ],
)
def test_size(studio, properties, time, half_side):
    assert span(Emitting(studio, **SINGLE | properties).lit(time)[0]) == (-half_side, half_side)


def test_spin_is_clockwise(studio):
    x, y = Emitting(studio, **SINGLE, particleSpin=0.3).lit(1)
    assert x[y.argmax()] < -0.2


def test_each_channel_spreads_by_itself(studio):
    it = Emitting(studio, **SINGLE, color=[188, 188, 188], colorSpread=[137, 0, 0])
    red, green, _ = np.array([it.picture(1 + 2 * n)[32, 32] for n in range(16)]).T
    assert set(green) <= {187, 188, 189}
    assert 136 <= red.min() < 170 and 205 < red.max() <= 226


@pytest.mark.parametrize(
    ("properties", "wide", "high", "hollow"),
    [
        ({"polarStart": 1.57, "polarFinish": 1.57}, (-1.5, 1.5), (-1, 1), True),
        ({"polarFinish": 3.14, "emitRadiusStart": 0}, (-1.5, 1.5), (-1, 1), False),
        (
            {"polarFinish": 3.14, "azimuthStart": 1.57, "azimuthFinish": -1.57},
            (-1.5, 0),
            (-1, 1),
            False,
        ),
        ({"shapeType": "cylinder-z"}, (-1.5, 1.5), (-1, 1), True),
        ({"shapeType": "cylinder-y"}, (-1.5, 1.5), (-1, 1), False),
        ({"shapeType": "box"}, (-1.5, 1.5), (-1, 1), False),
        ({"shapeType": "circle", "emitSpeed": 0.5}, (-1.5, 1.5), (0, 1), False),
        ({"shapeType": "plane", "emitOrientation": [1, 0, 0, 1]}, (-1.5, 1.5), (-1, 1), True),
    ],
)
def test_emitter_shapes(studio, properties, wide, high, hollow):
    crowd = {"emitRate": 1500, "maxParticles": 3000, "particleRadius": 0.07}
    x, y = Emitting(studio, emitDimensions=[3, 2, 2], **crowd | properties).lit(0)
    assert (span(x), span(y)) == (wide, high)
    assert (np.hypot(x, y).min() > 0.7) == hollow
