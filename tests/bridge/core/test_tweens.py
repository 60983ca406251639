import numpy as np
import pytest

from tests.bridge.core.visits import FLOOR, box, run, visit
from worldbridge.base import maths
from worldbridge.base.vectors import IDENTITY, ONE
from worldbridge.core.ticks import TICK
from worldbridge.core.triggers.tweens import CHANNELS
from worldbridge.scene_sync.components.triggers import Animate, Start, Trigger


def test_animations_that_end_in_any_order_each_follow_their_own_course():
    random, place = np.random.default_rng(0), (9.0, 1.0, 0.0)
    courses = {
        "position": (maths.mix, place, (9.0, 5.0, 2.0)),
        "rotation": (maths.slerp, IDENTITY, (0.0, 0.8, 0.0, -0.6)),
        "scale": (maths.mix, ONE, (2.0, 3.0, 0.5)),
    }
    actions = [Animate(name, courses[name][2], random.uniform(0, 0.5)) for name in [*courses] * 5]
    simulation = visit(*(box(place, triggers=(Trigger(Start(), a),)) for a in actions), FLOOR)
    for tick in range(32):
        run(simulation)
        for slot, action in enumerate(actions):
            blend, start, end = courses[action.channel]
            part = tick * TICK / action.duration
            expected = blend(start, end, part) if part < 1 else end
            assert simulation.scene.local[slot, CHANNELS[action.channel]] == pytest.approx(expected)
    assert not simulation.triggers.tweens.running
