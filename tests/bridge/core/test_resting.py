"""A visitor who pushes against anything comes to rest."""

import math
from pathlib import Path

import pytest

from tests.bridge.core.pushing import TRAPS, push, push_into_trap, pushes_in, slab, visit_model
from tests.bridge.core.visits import FLOOR, run, visit
from worldbridge.core.playback import Step, perform

MODELS = Path("/usr/share/assimp/models")


def corner(degrees, slope=90):
    return visit(
        FLOOR,
        *(slab((0, 0, 0), side * (90 - degrees / 2), slope) for side in (1, -1)),
        at=(0, 1.7, 2),
    )


@pytest.mark.parametrize("degrees", [40, 90, 120, 140, 170])
@pytest.mark.parametrize("slope", [60, 90, 110])
def test_a_walk_through_a_corner_ends_in_it(degrees, slope):
    simulation = corner(degrees, slope)
    list(perform(simulation, [Step(0, walk=(0.5, 1.7, -10))]))
    assert simulation.visitor.goal is None and simulation.time < 3
    assert abs(simulation.eyes.position[0]) < 0.1


@pytest.mark.parametrize("degrees", [120, 140])
@pytest.mark.parametrize("wobble", [0, 0.1])
def test_the_eyes_rest_in_an_obtuse_corner_though_the_thumb_trembles(degrees, wobble):
    simulation = corner(degrees)
    assert push(simulation, (0, 0, 2), -0.16, wobble=wobble) == "rest"
    depth = 0.24 / math.sin(math.radians(degrees / 2))
    assert simulation.eyes.position == pytest.approx((0, 1.7, depth), abs=0.01)


@pytest.mark.parametrize("kind", TRAPS)
def test_a_push_into_a_trap_ends_at_rest_and_can_be_undone(kind):
    endings = []
    for seed in range(12):
        ending, simulation = push_into_trap(kind, seed)
        endings.append(ending)
        if ending == "rest":
            held = simulation.eyes.position
            run(simulation, 0.5, move=(0, 0, -1), jump=True)
            assert math.dist(simulation.eyes.position, held) > 0.1, f"seed {seed} is stuck"
    assert "shaking" not in endings
    assert endings.count("rest") >= 10


@pytest.mark.skipif(not MODELS.is_dir(), reason="assimp-testmodels is not installed")
@pytest.mark.parametrize(
    ("name", "width"), [("OBJ/spider.obj", 20), ("STL/Wuson.stl", 15), ("OBJ/regr01.obj", 20)]
)
def test_a_push_against_a_model_ends_at_rest_or_goes_past(name, width):
    simulation = visit_model(MODELS / name, width)
    endings = [push(simulation, feet, yaw) for feet, yaw in list(pushes_in(simulation, 0, 15))]
    assert "shaking" not in endings
    assert endings.count("rest") >= 6
