"""Whatever numbers a world holds, the simulation goes on and the visitor is somewhere."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridge.core.visits import FLOOR, run, visit
from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components import motion, triggers
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.visuals import Shape

number = st.sampled_from([0.0, 1.0, -1.0, 0.5, 2.0, 1e-9, 1e-3, 1e4, -1e9, 1e9])
vector = st.tuples(number, number, number)
behaviour = st.one_of(
    st.builds(motion.Spin, vector, number, number, vector),
    st.builds(motion.Pulse, number, number, number),
    st.builds(motion.Bob, vector, number, number),
    st.builds(motion.Orbit, st.integers(0, 5), vector, number, number, vector),
    st.builds(motion.LookAt, st.integers(0, 5)),
    st.builds(motion.Bounce, number, number, number),
    st.builds(
        motion.PathFollow,
        st.lists(vector, max_size=3).map(tuple),
        number,
        orient=st.booleans(),
        smooth=st.booleans(),
    ),
)
trigger = st.builds(
    triggers.Trigger,
    st.builds(triggers.Timer, number) | st.builds(triggers.Area, st.just("enter"), vector),
    st.builds(triggers.Teleport, vector)
    | st.builds(triggers.Animate, st.sampled_from(["position", "scale"]), vector, number),
)
body = st.builds(
    Body,
    st.sampled_from(["static", "dynamic", "dynamic"]),
    st.sampled_from(["drawn", "hull", "box", "sphere"]),
    st.none() | vector,
    *[number] * 5,
)
entity = st.builds(
    Entity,
    parent=st.integers(-1, 2),
    position=st.just((0.0, 0.5, -1.0)) | vector,
    rotation=st.tuples(*[number] * 4).map(maths.normalised),
    scale=st.just((1.0, 1.0, 1.0)) | vector,
    size=st.just((1.0, 1.0, 1.0)) | vector,
    geometry=st.sampled_from([None, *map(Shape, ["box", "sphere", "plane", "cone"])]),
    body=st.none() | body,
    behaviours=st.none() | st.tuples(behaviour),
    motion=st.none() | st.none() | st.builds(motion.Motion, vector, vector, vector, number, number),
    triggers=st.none() | st.tuples(trigger),
)


@settings(max_examples=150)
@given(st.lists(entity, min_size=1, max_size=4))
def test_the_simulation_goes_on(entities):
    simulation = visit(FLOOR, *entities)
    run(simulation, 0.3)
    run(simulation, 0.5, move=(0, 0, 1), jump=True, right=Hand(Pose((0, 1, 0)), stick=(0, 1)))
    shown = run(simulation, 0.2)
    assert all(map(math.isfinite, shown.rig.position + shown.rig.rotation))
    assert np.isfinite(simulation.scene.world).all()
