"""Compiles or loads the kernels that show people. See `core/kernel_warmup.py`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from worldbridge.base.vectors import ZERO
from worldbridge.core.avatars import interpolation, posing
from worldbridge.core.avatars.bodies import solve_bodies
from worldbridge.core.avatars.columns import NO_ROWS, PeopleColumns
from worldbridge.core.kernel_warmup import KernelWarmup, compile_and_stamp, stamp_of
from worldbridge.scene_sync.graph import poses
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
    p, transforms, joints = PeopleColumns(), np.zeros((0, 10)), np.zeros((0, 0, 4), np.float32)
    sent = np.frombuffer(b"", PEER_ROW), np.frombuffer(b"", np.float32).reshape(-1, 4)
    samples, posed = (p.samples, p.sampled_rotations), (p.rotations, p.hips)
    places, heads = (p.poses, p.scales, p.feet), (p.poses, p.scales, p.playheads)
    carried, figures = np.zeros(0, posing.CARRIED), (NO_ROWS, transforms, joints)
    for step in (
        figure,
        lambda: interpolation.record(NO_ROWS, *sent, p.playheads, *samples),
        lambda: interpolation.advance(p.playheads, p.samples, p.now, 0.0),
        lambda: interpolation.advance_joints(NO_ROWS, p.playheads, samples, posed, posed),
        lambda: solve_bodies(p, NO_ROWS, 0.0),
        lambda: posing.place(p.now, transforms, *places),
        lambda: posing.retarget(NO_ROWS, p.bindings, (*posed, p.hips), posed),
        lambda: Scene().set_joints([], joints),
        lambda: posing.place_figures(NO_ROWS, p.bindings, (joints, joints), places, transforms),
        lambda: posing.place_tags(NO_ROWS, p.bindings, heads, ZERO, (transforms, transforms)),
        lambda: posing.carry(carried, figures, (*places[:2], joints), transforms, transforms),
    ):
        step()
        yield step
