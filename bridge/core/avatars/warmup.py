"""Compiles or loads the kernels that show people. See `core/kernel_warmup.py`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from worldbridge.base.vectors import ZERO
from worldbridge.core.avatars import choosing, interpolation, posing, showing
from worldbridge.core.avatars.bodies import solve_bodies
from worldbridge.core.avatars.columns import NO_ROWS, PeopleColumns
from worldbridge.core.kernel_warmup import KernelWarmup, compile_and_stamp, stamp_of
from worldbridge.scene_sync.graph import poses
from worldbridge.scene_sync.graph.columns import NO_SLOTS
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.peer_poses import PEER_ROW


@cache
def warmup() -> KernelWarmup:
    """Returns the warm-up that all worlds share, so that leaving one does not restart it."""
    return KernelWarmup(_steps(), stamp(), f"{__name__}:compile_kernels")


def stamp() -> Path:
    core = Path(__file__).parents[1]
    sources = [Path(poses.__file__), *core.glob("avatars/*.py"), *core.glob("body/*.py")]
    return stamp_of("avatars", posing.place, sorted(sources))


def compile_kernels(_: object) -> None:
    compile_and_stamp(_steps(), stamp())


def _steps() -> Iterator[object]:
    """Runs each kernel for nobody, with arguments of the types that a frame gives it."""
    p, scene, carried = PeopleColumns(), Scene(), np.zeros(0, posing.CARRIED)
    sent = np.frombuffer(b"", PEER_ROW), np.frombuffer(b"", np.float32).reshape(-1, 4)
    joints, places = (p.rotations, p.joint_positions), (p.poses, p.scales)
    transforms = scene.local, scene.pose
    for step in (
        figure,
        lambda: interpolation.record(NO_ROWS, *sent, p.playheads, p.samples, p.sampled_rotations),
        lambda: interpolation.advance(p.playheads, p.samples, p.now, p.placed, 0.0),
        lambda: posing.place(p.now, p.parents, *places, p.feet),
        lambda: showing.sort_out(p, showing.nearest(p, ZERO, 0), 0.0),
        lambda: choosing.outgrown(NO_ROWS, p.has_figure, p.now, p.bound_to, NO_ROWS),
        lambda: choosing.most_moved(NO_ROWS, 0, p.solved, p.now, p.poses, p.floor_checks, 0.0),
        lambda: choosing.footings(NO_ROWS, p.placed, p.now, (*places, p.feet, p.floors), p.feet),
        lambda: solve_bodies(p, NO_ROWS, 0.0),
        lambda: scene.set_joints([], np.zeros((0, 0, 4))),
        lambda: showing.move_joints(p, NO_ROWS, 0, scene),
        lambda: showing.place_figures(p, NO_ROWS, ZERO, scene),
        lambda: showing.show(p, ZERO, 0.0, True, scene),
        lambda: choosing.wrongly_worn(carried, p.shown, p.shown, p.shown, NO_SLOTS),
        lambda: posing.carry(
            carried, p.bindings, joints, (*places, p.slots), *transforms, NO_SLOTS
        ),
    ):
        step()
        yield step
