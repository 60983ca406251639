"""Everybody else in the world, from their messages to their place in the frame.

A frame does a fixed number of steps, each for everybody at once: it moves each person's playhead,
chooses whom to show, works out any missing bodies, and poses the models, tags and what they carry.
"""

import math
from collections.abc import Callable

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.avatars import choosing, interpolation, posing, showing
from worldbridge.core.avatars.attachments import Attachments
from worldbridge.core.avatars.bodies import find_floor, solve_bodies
from worldbridge.core.avatars.columns import EYES, NO_ROWS, POINTERS, PeopleColumns, Rows
from worldbridge.core.avatars.figures import Figures
from worldbridge.core.avatars.person import Person
from worldbridge.core.avatars.roster import Roster
from worldbridge.core.effects.types import Walker
from worldbridge.core.frame import Frame
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.hud.ray import draw_ray
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.dynamics import Physics
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.components.people import PERSONAL_SPACE
from worldbridge.scene_sync.graph.scene import Scene

_MOST_WALKERS = 8
"""Only the nearest leave footprints, as each takes some steps in Python."""
_MOST_BLOB_SHADOWS = 2
"""Each that moves is projected anew in every tick. All figures cast ordinary shadows."""
_MOST_BEAMS = 8
_IN_THE_WAY = 0.25
"""Nobody nearer than this is ever shown, since we would look out from inside them."""


class PeerAvatars:
    def __init__(self, scene: Scene, immediate: ImmediateEntities, physics: Physics) -> None:
        self._scene, self._immediate, self._physics = scene, immediate, physics
        self._people = PeopleColumns()
        self._figures = Figures(scene, self._people)
        self._attachments = Attachments(scene, self._people, self._figures)
        self.roster = Roster(self._people, self._figures)
        self._walking = NO_ROWS
        self._was_drawn = False

    def present(self) -> list[Person]:
        """Lists everybody whose place is known, including those who are not shown."""
        return self.listing()()

    def listing(self) -> Callable[[], list[Person]]:
        """Copies what `present` needs, and returns what makes the list later, in any thread."""
        if not self._people.rows:
            return list
        people = self._people
        if np.count_nonzero(people.playheads["count"][people.playheads["jumped"]]):
            self._place(0.0)  # no frame has run since they came
        peers, speaking = people.peers.copy(), people.playheads["speaking"] > 0
        feet, eyes = people.feet.copy(), people.poses[:, EYES].copy()
        placed, shown = people.placed.tolist(), people.shown.tolist()
        return lambda: [
            Person(
                peer.id,
                peer.name,
                tuple(feet[row].tolist()),
                Pose(tuple(eyes[row, :3].tolist()), tuple(eyes[row, 3:].tolist())),
                bool(speaking[row]),
                shown[row],
            )
            for row, peer in peers.items()
            if placed[row]
        ]

    def walkers(self) -> list[Walker]:
        people, rows = self._people, self._walking
        if not len(rows):
            return []
        places = people.poses, people.scales, people.feet, people.floors
        footings, found = np.empty((len(rows), 7)), list[Walker]()
        count = choosing.footings(rows, people.placed, people.now, places, footings)
        for row, x, y, z, yaw, scale, hovering in footings[:count].tolist():
            id, blob = people.peers[int(row)].id, len(found) < _MOST_BLOB_SHADOWS
            found.append(Walker(id, (x, y, z), yaw, scale, bool(hovering), blob_shadow=blob))
        return found

    def draw(self, frame: Frame) -> None:
        people = self._people
        if not (people.rows or self._was_drawn):
            return
        self.roster.clock += frame.dt
        self._was_drawn = bool(people.rows)  # one more frame puts away what the last of them had
        self._place(frame.dt)
        nearest = showing.nearest(
            people, maths.vec3(frame.eyes.position), frame.settings.max_people
        )
        self._figures.update(nearest)
        self._attachments.follow_changes()
        self._pose(nearest, frame)

    def _place(self, dt: float) -> None:
        """Finds where everybody is, `dt` seconds on."""
        people = self._people
        if interpolation.advance(people.playheads, people.samples, people.now, people.placed, dt):
            self._find_parents()
        posing.place(people.now, people.parents, people.poses, people.scales, people.feet)

    def _find_parents(self) -> None:
        """Finds the pose of each rider's parent. Whoever's is missing is not placed."""
        scene, people, keys = self._scene, self._people, self._people.now["parent"]
        scene.update()
        for key in set(keys[people.placed].tolist()) - {NO_PARENT}:
            if pose := self._pose_of(key):
                people.parents[keys == key] = pose.position + pose.rotation
            else:
                people.placed[keys == key] = False

    def _pose_of(self, parent: int) -> Pose | None:
        if parent == NO_PARENT:
            return Pose()
        scene, slot = self._scene, self._scene.slots.get(parent)
        if slot is None or not scene.placed[slot]:
            return None
        return Pose(scene.position(slot), rotation_of(scene.world[slot]))

    def _pose(self, nearest: Rows, frame: Frame) -> None:
        """Poses the figures of these rows, whether or not the personal space hides them."""
        scene, people, viewer = self._scene, self._people, maths.vec3(frame.eyes.position)
        rows, moving, solved, widest = showing.work_lists(people, nearest, frame.dt)
        self._walking, time = rows[:_MOST_WALKERS], self.roster.clock
        places = people.now, people.poses, people.floor_checks
        if (row := choosing.most_moved(rows, _MOST_WALKERS, people.solved, *places, time)) >= 0:
            find_floor(people, row, self._physics, time)
        if len(solved):
            solve_bodies(people, solved, frame.dt)
        showing.move_joints(people, moving, widest, scene)
        moved = showing.place_figures(people, rows, viewer, scene)
        space = PERSONAL_SPACE if self.roster.choices.personal_space else _IN_THE_WAY
        if showing.show(people, viewer, space, frame.settings.name_tags, scene):
            self._draw_beams(rows[people.shown[rows]])
        scene.mark_dirty(np.concatenate([moved, self._attachments.move()]))

    def _draw_beams(self, rows: Rows) -> None:
        people, lengths = self._people, self._people.now["beams"][rows]
        for n, side in np.argwhere(lengths)[:_MOST_BEAMS].tolist():
            pose = people.poses[rows[n], POINTERS + side].tolist()
            if not math.isnan(pose[0]):
                name, aim = (people.peers[rows[n]].id, side), Pose(tuple(pose[:3]), tuple(pose[3:]))
                draw_ray(self._immediate, name, aim, float(lengths[n, side]), 1.0, lit=True)
