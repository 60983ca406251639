"""Things to pick up, and hands to do it with. The visitor's stage is the world at first."""

from tests.bridge.core.visits import box, run
from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.physics import Body

DYNAMIC = Body("dynamic", restitution=0)
TABLE = box((0, 0.5, -1), (0.6, 1, 0.6), name="table")
ON_TABLE = (0, 1.1, -1)


def cube(position=ON_TABLE, name="cube", body=DYNAMIC, **fields):
    return box(position, (0.2, 0.2, 0.2), name=name, body=body, **fields)


def hand(position, squeeze=1.0, rotation=(0, 0, 0, 1), **fields):
    return Hand(Pose(position, rotation), squeeze=squeeze, **fields)


def pick_up(simulation, position=ON_TABLE):
    run(simulation, 0.2, right=hand(position, 0))
    return run(simulation, right=hand(position))


def move(simulation, start, end, seconds, *, let_go=False):
    steps = round(seconds / TICK)
    for step in range(1, steps + 1):
        squeeze = float(not (let_go and step == steps))
        run(simulation, right=hand(maths.mix(start, end, step / steps), squeeze))


def events(simulation):
    found = [(type(e).__struct_config__.tag, e) for e in simulation.take_events()]
    return [(tag, e.entity) for tag, e in found if tag != "footprint"]
