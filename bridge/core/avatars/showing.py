"""The steps that put people on show in a frame, each a kernel or two for everybody at once."""

import numpy as np

from worldbridge.base.vectors import Vec3
from worldbridge.core.avatars import choosing, interpolation, posing
from worldbridge.core.avatars.columns import FIGURE, PeopleColumns, Rows
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene


def nearest(people: PeopleColumns, viewer: Vec3, most: int) -> Rows:
    """Returns the rows that are to have figures, nearest first."""
    flags = people.placed, people.ignored, people.has_figure
    count = choosing.measure_distances(people.poses, *flags, viewer, people.distances)
    return people.distances.argsort(kind="stable")[: min(count, most)]


def work_lists(people: PeopleColumns, rows: Rows, dt: float) -> tuple[Rows, Rows, Rows, int]:
    """Returns the lists of `choosing.work_lists`, and the most joints that are to be set."""
    lists, sizes = np.empty((3, len(rows)), np.int64), (people.distances, people.scales)
    bound, moving, solved, widest = choosing.work_lists(
        rows, people.bindings, people.solved, people.playheads, *sizes, dt, lists
    )
    return lists[0, :bound], lists[1, :moving], lists[2, :solved], widest


def move_joints(people: PeopleColumns, rows: Rows, widest: int, scene: Scene) -> None:
    interpolation.advance_joints(
        rows,
        people.solved,
        people.playheads,
        (people.samples, people.sampled_rotations),
        (people.rest_rotations, people.rest_hips),
        (people.rotations, people.hips),
    )
    turned = np.zeros((len(rows), widest, 4), np.float32)
    hips = np.zeros((len(rows), 3), np.float32)
    sent = people.rotations, people.hips, people.rest_hips
    posing.retarget(rows, people.bindings, sent, (turned, hips))
    slots, mouths = people.slots[:, FIGURE][rows], people.playheads["level"][rows]
    positions = scene.set_joints(slots, turned, hips, mouths)
    posing.keep_positions(rows, people.bindings, positions, people.joint_positions)


def place_figures(people: PeopleColumns, rows: Rows, viewer: Vec3, scene: Scene) -> Slots:
    """Writes the poses of figures and tags in place, and returns the slots to mark as dirty."""
    moved = np.empty(3 * len(rows), np.int32)
    count = posing.place_figures(
        rows,
        people.bindings,
        people.playheads,
        (people.rotations, people.joint_positions),
        (people.poses, people.scales, people.feet),
        viewer,
        people.slots,
        scene.pose,
        moved,
    )
    return moved[:count]


def show(people: PeopleColumns, viewer: Vec3, space: float, name_tags: bool, scene: Scene) -> bool:
    """Shows and hides figures and tags. Returns whether anybody on show has a beam."""
    beams = choosing.show(
        people.bindings, people.poses, people.feet, people.now, viewer, space, people.shown
    )
    slots, flags = np.empty(people.slots.size, np.int32), (people.has_figure, people.shown)
    if count := choosing.wrongly_visible(
        *flags, people.playheads, name_tags, people.slots, scene.visible, slots
    ):
        scene.write(slots[:count], visible=~scene.visible[slots[:count]])
    return beams
