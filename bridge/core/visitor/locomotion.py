"""Moves the visitor's feet: walking, falling, flying, and riding whatever they stand on.

In each tick the capsule is moved by the `wish`, the displacement that the visitor asks for, and a
ray then finds the ground under it. A move that neither gains on the wish nor falls is undone, so
that pushing into a corner cannot shake the view.
"""

import math
from collections import deque

import numpy as np

from worldbridge.base import maths
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics.capsule import Capsule
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import TICK, TICKS_A_SECOND
from worldbridge.scene_sync.graph.scene import Scene

DOWN: Vec3 = (0.0, -1.0, 0.0)
_FASTEST_FALL = 40.0
_SLOW_FALL = 6.0
"""The fastest fall while colliders are still being built, or down a steep slope."""
_FALLING_OUT_SPEED = 14.0
_FARTHEST_GROUND = 1e5
_LONGEST_RIDE = 3.0
"""A platform that moves farther in a frame has jumped, and leaves its rider behind."""
_LEAST_GAIN = 0.0025
"""The part of a wish that a move must fulfil. A push within 3 degrees of head-on does not slide."""
_LEAST_DROP = 1e-4
_CLEAR_OF_SLOPE = 0.001


class CharacterController:
    def __init__(self, scene: Scene, physics: Physics, settings: VisitorSettings) -> None:
        self._scene, self._physics = scene, physics
        self.configure(settings)
        self.feet: Vec3 = ZERO
        self.flying = True
        self.support: int | None = None
        """The slot that they stand on."""
        self.gravity: float | None = None
        """What a script has set in place of the world's gravity."""
        self.pushed = False
        """Whether they are in the air because of `push`."""
        self._drift: Vec3 = ZERO
        self._support_generation = 0
        self._support_matrix = np.zeros((3, 4))
        self._vertical_speed = 0.0
        self._safe: deque[Vec3] = deque([ZERO], maxlen=3)
        """Recent places where they stood. The oldest is well back from any edge."""
        self._landed = False
        self._steps = 0

    def configure(self, settings: VisitorSettings) -> None:
        self._settings, self._capsule = settings, Capsule(self._physics, settings.step_height)

    def can_stand_on(self, normal: Vec3) -> bool:
        return abs(normal[1]) >= math.cos(math.radians(self._settings.steepest_slope))

    def put(self, feet: Vec3, *, flying: bool) -> None:
        self.feet, self.flying, self.support, self._vertical_speed = feet, flying, None, 0.0
        self._safe, self._landed = deque([feet], maxlen=3), False
        self.pushed = False

    def push(self, velocity: Vec3) -> None:
        """Throws them, or with no velocity stops a fall. It does nothing to someone who flies."""
        x, self._vertical_speed, z = velocity
        self._drift, self.pushed = (x * TICK, 0.0, z * TICK), any(velocity)
        if self.pushed:
            self.support = None

    def ride(self) -> tuple[Vec3, float]:
        """Moves them with what they stand on, and returns how far that moved and turned them."""
        scene, slot, before = self._scene, self.support, self._support_matrix
        if slot is None or scene.generation[slot] != self._support_generation:
            return ZERO, 0.0
        if scene.world[slot].tobytes() == before.tobytes():
            return ZERO, 0.0
        after = self._support_matrix = scene.world[slot].copy()
        try:
            local = np.linalg.solve(before[:, :3], self.feet - before[:, 3])
        except np.linalg.LinAlgError:
            return ZERO, 0.0
        shift = maths.subtract((after[:, :3] @ local + after[:, 3]).tolist(), self.feet)
        if not math.hypot(*shift) < _LONGEST_RIDE:
            return ZERO, 0.0
        self.feet = maths.add(self.feet, shift)
        turn = maths.multiply(rotation_of(after), maths.inverse(rotation_of(before)))
        return shift, maths.yaw_pitch(turn)[0]

    def step(self, wish: Vec3, jump: bool) -> bool:
        """Moves them for one tick. Returns True if they fell out of the world and were put back."""
        self.pushed &= self.support is None and not self.flying
        if self.flying:
            self.feet, self.support, self._vertical_speed = maths.add(self.feet, wish), None, 0.0
            return False
        still = self.support is not None and not (jump or any(wish) or self._physics.active)
        if still or not self._physics.ground_ready:
            return False
        self._steps += 1
        self._walk(maths.add(wish, self._drift) if self.pushed else wish, jump)
        if self.support is not None and not self._landed:
            self._safe, self._landed = deque([self.feet], maxlen=3), True
        elif self.support is not None and self._steps % (TICKS_A_SECOND // 2) == 0:
            self._safe.append(self.feet)
        if self._vertical_speed < -_FALLING_OUT_SPEED and self._steps % 10 == 0:
            return self._rescue()
        return False

    def _walk(self, wish: Vec3, jump: bool) -> None:
        gravity = max(-self._scene.info.gravity[1] if self.gravity is None else self.gravity, 0.1)
        start, wish = self.feet, (wish[0], 0.0, wish[2])
        standing = self.support is not None and not jump
        if jump and self.support is not None:
            self._vertical_speed = math.sqrt(2 * gravity * self._settings.jump_height)
        if standing:
            way, shoved = self._capsule.walk(start, wish) if any(wish) else (ZERO, False)
            feet, touched = maths.add(start, way), self.support
        else:
            (feet, touched), shoved = self._fall(wish, gravity), False
        below = self._settings.step_height * standing
        ground, support = self._capsule.ground(feet, below, self.can_stand_on), None
        if ground and self.can_stand_on(ground.normal):
            if self._vertical_speed <= 0 or ground.point[1] > feet[1]:
                feet, support = (feet[0], ground.point[1], feet[2]), ground.slot
        elif ground and ground.point[1] > feet[1]:
            self._vertical_speed = max(self._vertical_speed, -_SLOW_FALL)
            touched = touched if standing else ground.slot
            feet, support = self._leave_slope(feet, ground, below) or (start, None)
        moved = maths.subtract(feet, start)
        gained = shoved or maths.dot(moved, wish) > _LEAST_GAIN * maths.dot(wish, wish)
        if standing:
            blocked = not gained and any(wish) and (ground is not None or not self._physics.active)
        else:
            blocked = not gained and self._vertical_speed <= 0 and moved[1] > -_LEAST_DROP
            blocked &= touched is not None and (support is None or any(wish))
        if blocked:  # Someone who is wedged counts as standing, so that they can jump clear.
            feet, support = start, touched
        self.feet, self.support = feet, support
        if support is not None:
            self._vertical_speed = 0.0
            self._support_generation = int(self._scene.generation[support])
            self._support_matrix = self._scene.world[support].copy()

    def _fall(self, wish: Vec3, gravity: float) -> tuple[Vec3, int | None]:
        """Returns where a tick in the air ends, and the slot that they met on the way."""
        fastest = _SLOW_FALL if self._physics.building else _FASTEST_FALL
        self._vertical_speed = max(self._vertical_speed - gravity * TICK, -fastest)
        rise = self._vertical_speed * TICK
        moved, met = self._capsule.slide(self.feet, maths.add(wish, UP, rise))
        if rise > 0 and moved[1] < rise / 2:  # a ceiling
            self._vertical_speed = 0.0
        return maths.add(self.feet, moved), met

    def _leave_slope(self, feet: Vec3, slope: Hit, below: float) -> tuple[Vec3, int | None] | None:
        """Returns the nearest free place for feet inside a steep slope, and what supports it."""
        x, y, z = slope.normal
        level, depth = math.hypot(x, z), slope.point[1] - feet[1]
        out = maths.scaled((x, 0.0, z), (depth * y / level + _CLEAR_OF_SLOPE) / level)
        clear = maths.add(feet, self._capsule.walk(feet, out)[0])
        ground = self._capsule.ground(clear, below, self.can_stand_on)
        if ground and self.can_stand_on(ground.normal):
            lands = self._vertical_speed <= 0 or ground.point[1] > feet[1]
            return ((clear[0], ground.point[1], clear[2]), ground.slot) if lands else (clear, None)
        if not ground or ground.point[1] <= feet[1]:
            return clear, None
        return None

    def _rescue(self) -> bool:
        if self._physics.cast(self.feet, DOWN, _FARTHEST_GROUND):
            return False
        safe = self._safe[0]
        ground = self._physics.cast(maths.add(safe, UP), DOWN, _FARTHEST_GROUND)
        self.put(safe, flying=ground is None)
        return True
