"""Everybody else in the world, from their messages to their place in the frame.

A frame does a fixed number of steps, each for everybody at once: it moves each person's playhead,
chooses whom to show, works out any missing bodies, and poses the models, tags and what they carry.
"""

import math

import numpy as np

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import IDENTITY, ZERO
from worldbridge.core.avatars import interpolation, posing, warmup
from worldbridge.core.avatars.attachments import Attachments
from worldbridge.core.avatars.bodies import find_floors, solve_bodies
from worldbridge.core.avatars.columns import (
    EYES,
    NO_ROWS,
    POINTERS,
    ROOT,
    Doubles,
    Floats,
    PeopleColumns,
    Rows,
)
from worldbridge.core.avatars.figures import FIGURE, LEVEL, TAG, Figures
from worldbridge.core.avatars.person import Person, unposed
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
_KEPT_NEARER = 0.8
"""Those who have a figure count as this much nearer, so that nobody comes and goes at the limit."""
_HIGHEST_STEP = 0.3


class PeerAvatars:
    def __init__(self, scene: Scene, immediate: ImmediateEntities, physics: Physics) -> None:
        self._scene, self._immediate, self._physics = scene, immediate, physics
        self._people = PeopleColumns()
        self._figures = Figures(scene, self._people)
        self._attachments = Attachments(scene, self._people, self._figures)
        self.roster = Roster(self._people, self._figures)
        self._walking = NO_ROWS
        self._was_drawn = False

    def warm_up(self) -> None:
        """Prepares for a live display. On a first run, a child compiles once somebody comes."""
        self.roster.paused = not (warmup.stamp().exists() and warmup.warmup().step())

    def present(self) -> list[Person]:
        """Lists everybody whose place is known, including those who are not shown."""
        if self.roster.paused:
            return [
                person
                for peer, sent in self.roster.waiting()
                if (parent := self._pose_of(int(sent["parent"])))
                and (person := unposed(peer, sent, parent))
            ]
        people = self._people
        if (people.playheads["jumped"] & (people.playheads["count"] > 0)).any():
            self._place(0.0)  # no frame has run since they came
        rows = [row for row in people.peers if people.placed[row]]
        speaking = people.playheads["speaking"] > 0
        columns = people.feet, people.poses[:, EYES], speaking, people.shown
        return [
            Person(peer.id, peer.name, tuple(feet), Pose(tuple(eyes[:3]), tuple(eyes[3:])), *flags)
            for peer, feet, eyes, *flags in zip(
                map(people.peers.__getitem__, rows),
                *(column[rows].tolist() for column in columns),
                strict=True,
            )
        ]

    def walkers(self) -> list[Walker]:
        people, rows = self._people, self._walking
        if not len(rows):
            return []
        rows, found = rows[people.placed[rows]], list[Walker]()
        turns, parents = people.poses[:, ROOT, 3:], people.now["parent"]
        columns = people.feet, people.floors, turns, people.scales, parents
        for row, (x, y, z), floor, rotation, scale, parent in zip(
            rows.tolist(), *(column[rows].tolist() for column in columns), strict=True
        ):
            grounded = y - floor < _HIGHEST_STEP * scale
            hovering = not grounded or parent != NO_PARENT  # those who ride take no steps
            feet, yaw = (x, floor if grounded else y, z), maths.yaw_pitch(rotation)[0]
            id, blob = people.peers[row].id, len(found) < _MOST_BLOB_SHADOWS
            found.append(Walker(id, feet, yaw, scale, hovering, blob_shadow=blob))
        return found

    def draw(self, frame: Frame) -> None:
        people = self._people
        if not (people.rows or self._was_drawn):
            return
        self.roster.clock += frame.dt
        if self.roster.paused:
            if not warmup.warmup().step():
                return
            self.roster.resume()
        self._was_drawn = bool(people.rows)  # one more frame puts away what the last of them had
        self._place(frame.dt)
        self._figures.update(nearest := self._nearest(frame))
        self._attachments.follow_changes()
        self._pose(nearest[people.bindings["joints"][nearest] > 0], frame)

    def _place(self, dt: float) -> None:
        """Finds where everybody is, `dt` seconds on."""
        people = self._people
        interpolation.advance(people.playheads, people.samples, people.now, dt)
        people.placed = people.playheads["count"] > 0
        posing.place(people.now, self._parents(), people.poses, people.scales, people.feet)

    def _parents(self) -> Doubles:
        """Returns the pose of each person's parent. Whoever's is missing is not placed."""
        scene, people, keys = self._scene, self._people, self._people.now["parent"]
        poses = np.full((len(keys), 7), ZERO + IDENTITY)
        if (riding := people.placed & (keys != NO_PARENT)).any():
            scene.update()
            for key in set(keys[riding].tolist()):
                if pose := self._pose_of(key):
                    poses[keys == key] = pose.position + pose.rotation
                else:
                    people.placed[keys == key] = False
        return poses

    def _pose_of(self, parent: int) -> Pose | None:
        if parent == NO_PARENT:
            return Pose()
        scene, slot = self._scene, self._scene.slots.get(parent)
        if slot is None or not scene.placed[slot]:
            return None
        return Pose(scene.position(slot), rotation_of(scene.world[slot]))

    def _nearest(self, frame: Frame) -> Rows:
        """Returns the rows that are to have figures, nearest first."""
        people = self._people
        rows = np.flatnonzero(people.placed & ~people.ignored)
        away = people.poses[rows, EYES, :3] - frame.eyes.position
        squares = np.einsum("ij,ij->i", away, away)
        if len(rows) > (most := frame.settings.max_people):
            squares[people.has_figure[rows]] *= _KEPT_NEARER**2
        nearest: Rows = rows[squares.argsort(kind="stable")[:most]]
        return nearest

    def _pose(self, rows: Rows, frame: Frame) -> None:
        """Poses the figures of these rows, whether or not the personal space hides them."""
        scene, people, solved = self._scene, self._people, self._people.solved[rows]
        grounded = solved.copy()
        grounded[:_MOST_WALKERS] = True
        if len(guessed := rows[grounded & (people.now["height"][rows] == 0)]):
            find_floors(people, guessed, self._physics, self.roster.clock)
        if solved.any():
            solve_bodies(people, rows[solved], frame.dt)
        interpolation.advance_joints(
            rows[~solved],
            people.playheads,
            (people.samples, people.sampled_rotations),
            (people.rest_rotations, people.rest_hips),
            (people.rotations, people.hips),
        )
        width = people.bindings["joints"][rows].max(initial=0)
        turned = np.zeros((len(rows), width, 4), np.float32)
        hips = np.zeros((len(rows), 3), np.float32)
        sent = people.rotations, people.hips, people.rest_hips
        posing.retarget(rows, people.bindings, sent, (turned, hips))
        slots, mouths = people.slots[rows].T.copy(), people.playheads["level"][rows]
        positions = scene.set_joints(slots[FIGURE], turned, hips, mouths)

        transforms, viewer = np.empty((3, len(rows), 10)), maths.vec3(frame.eyes.position)
        places = people.poses, people.scales, people.feet
        posing.place_figures(rows, people.bindings, (turned, positions), places, transforms[FIGURE])
        heads, tags = (people.poses, people.scales, people.playheads), transforms[TAG:]
        posing.place_tags(rows, people.bindings, heads, viewer, (tags[0], tags[1]))
        scene.write(slots.ravel(), pose=transforms.reshape(-1, 10))
        self._show(rows, frame)
        self._attachments.move(rows, transforms[FIGURE], positions)

    def _show(self, rows: Rows, frame: Frame) -> None:
        scene, people, (x, y, z) = self._scene, self._people, frame.eyes.position
        eyes, feet = people.poses[rows, EYES], people.feet[rows, 1]
        beyond = np.maximum(np.maximum(y - eyes[:, 1], feet - y), 0.0)
        squares = (eyes[:, 0] - x) ** 2 + (eyes[:, 2] - z) ** 2 + beyond**2
        nearest = PERSONAL_SPACE if self.roster.choices.personal_space else _IN_THE_WAY
        shown = rows[squares > nearest**2]
        people.shown[:] = False
        people.shown[shown] = True
        visible = np.empty(people.slots.shape, np.bool_)
        visible[:, FIGURE], visible[:, TAG] = people.shown, people.shown & frame.settings.name_tags
        visible[:, LEVEL] = visible[:, TAG] & (people.playheads["speaking"] > 0)
        changed = (scene.visible[people.slots] != visible) & people.has_figure[:, None]
        if changed.any():
            scene.write(people.slots[changed], visible=visible[changed])
        self._walking = rows[:_MOST_WALKERS]
        if (beams := people.now["beams"][shown]).any():
            self._draw_beams(shown, beams)

    def _draw_beams(self, rows: Rows, lengths: Floats) -> None:
        people = self._people
        for n, side in np.argwhere(lengths)[:_MOST_BEAMS].tolist():
            pose = people.poses[rows[n], POINTERS + side].tolist()
            if not math.isnan(pose[0]):
                name, aim = (people.peers[rows[n]].id, side), Pose(tuple(pose[:3]), tuple(pose[3:]))
                draw_ray(self._immediate, name, aim, float(lengths[n, side]), 1.0, lit=True)
