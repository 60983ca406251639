"""Compiles or loads the kernels that show people."""

from functools import cache

import numpy as np

from worldbridge.base.vectors import ZERO
from worldbridge.core.avatars import choosing, interpolation, posing, showing
from worldbridge.core.avatars.columns import NO_ROWS, PeopleColumns
from worldbridge.scene_sync.graph.columns import NO_SLOTS
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.peer_poses import PEER_ROW


@cache
def warm_up_avatars() -> None:
    """Runs each kernel for nobody, with arguments of the types that a frame gives it."""
    p, scene, carried = PeopleColumns(), Scene(), np.zeros(0, posing.CARRIED)
    sent = np.frombuffer(b"", PEER_ROW), np.frombuffer(b"", np.float32).reshape(-1, 4)
    joints, places = (p.rotations, p.joint_positions), (p.poses, p.scales)
    transforms = scene.local, scene.pose
    figure()
    interpolation.record(NO_ROWS, *sent, p.playheads, p.samples, p.sampled_rotations)
    interpolation.advance(p.playheads, p.samples, p.now, p.placed, 0.0)
    posing.place(p.now, p.parents, *places, p.feet)
    showing.work_lists(p, showing.nearest(p, ZERO, 0), 0.0)
    choosing.with_new_skeleton(NO_ROWS, p.has_figure, p.now, p.bound_to, NO_ROWS)
    choosing.most_moved(NO_ROWS, 0, p.solved, p.now, p.poses, p.floor_checks, 0.0)
    choosing.footings(NO_ROWS, p.placed, p.now, (*places, p.feet, p.floors), p.feet)
    scene.set_joints([], np.zeros((0, 0, 4)))
    showing.move_joints(p, NO_ROWS, 0, scene)
    showing.place_figures(p, NO_ROWS, ZERO, scene)
    showing.show(p, ZERO, 0.0, True, scene)
    choosing.wrongly_worn(carried, p.shown, p.shown, p.shown, NO_SLOTS)
    posing.carry(carried, p.bindings, joints, (*places, p.slots), *transforms, NO_SLOTS)
