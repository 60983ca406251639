"""Works out the step that the visitor wants in a tick: by the controls, or towards a goal."""

import math
from dataclasses import dataclass

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import TICK
from worldbridge.core.visitor.controls import Intent
from worldbridge.core.visitor.locomotion import CharacterController
from worldbridge.core.visitor.play_space import PlaySpace
from worldbridge.scene_sync.graph.scene import Scene

_DEFAULT_SPEED = VisitorSettings().speed
_BOOST_DISTANCE = 10.0
_BLOCKED_SECONDS = 1.0
"""A walk that gets no nearer its goal for this long is over."""
_SLOWEST_APPROACH = 0.05
"""An approach slower than this fraction of the walking speed does not count as getting nearer."""


@dataclass(slots=True)
class Goal:
    """A point that the visitor's eyes are to reach, and how the walk to it is going."""

    point: Vec3
    nearest: float = math.inf
    blocked_for: float = 0.0


class Steering:
    def __init__(
        self,
        scene: Scene,
        character: CharacterController,
        play_space: PlaySpace,
        settings: VisitorSettings,
    ) -> None:
        self._scene, self._character, self._play_space = scene, character, play_space
        self.settings = settings

    def by_controls(self, intent: Intent) -> Vec3:
        if not any(intent.move):
            return ZERO
        (right, up, forward), flying = intent.move, self._character.flying
        yaw, pitch = maths.yaw_pitch(intent.steer)
        facing = maths.from_yaw_pitch(self._play_space.yaw + yaw, pitch * flying)
        way = maths.add(maths.rotate(facing, (right, 0.0, -forward)), UP, up * flying)
        speed = self._speed * (self.settings.run_factor if intent.run else 1) * (1 + flying)
        return maths.scaled(way, speed * TICK * (self._flight_boost() if flying else 1.0))

    def towards(self, goal: Goal, eyes: Vec3) -> Vec3:
        """Also turns them to face it."""
        x, _, z = way = self._way_to(goal, eyes)
        if math.hypot(x, z) > 0.01:
            self._play_space.turn(math.atan2(-x, -z) - self._play_space.heading)
        return maths.scaled(maths.unit(way), min(self._speed * TICK, math.hypot(*way)))

    def is_blocked(self, goal: Goal, eyes: Vec3, *, ground_ready: bool) -> bool:
        """Notes a tick's progress. Time spent waiting for the ground does not count."""
        distance = math.hypot(*self._way_to(goal, eyes))
        if distance < goal.nearest - _SLOWEST_APPROACH * self._speed * _BLOCKED_SECONDS:
            goal.blocked_for, goal.nearest = 0.0, distance
        elif ground_ready:
            goal.blocked_for += TICK
        return goal.blocked_for > _BLOCKED_SECONDS

    @property
    def _speed(self) -> float:
        """The walking speed: the world's own, unless the user has changed the setting."""
        chosen = self.settings.speed
        return (chosen == _DEFAULT_SPEED and self._scene.info.walking_speed) or chosen

    def _flight_boost(self) -> float:
        """How much faster they fly for being far from a lone model, which may be kilometres."""
        scene = self._scene
        if not (scene.info.sole_asset and len(slots := scene.served_slots())):
            return 1.0
        (low, high), feet = scene.boxes[slots[0]], self._character.feet
        gap = min(math.dist(np.clip(feet, low, high), feet), math.dist(low, high))
        return max(gap / _BOOST_DISTANCE, 1.0)

    def _way_to(self, goal: Goal, eyes: Vec3) -> Vec3:
        x, y, z = maths.subtract(goal.point, eyes)
        return x, y * self._character.flying, z
