"""Where the visitor's feet go: walking, falling, flying, and riding whatever they stand on."""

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
_WARY_FALL = 6.0
"""While colliders are still being built."""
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
        self.footing: int | None = None
        """The slot that they stand on."""
        self._footing_generation = 0
        self._footing_matrix = np.zeros((3, 4))
        self._rising = 0.0
        self._safe: deque[Vec3] = deque([ZERO], maxlen=3)
        """Where they lately stood. The oldest is well back from any edge."""
        self._landed = False
        self._steps = 0

    def configure(self, settings: VisitorSettings) -> None:
        self._settings, self._capsule = settings, Capsule(self._physics, settings.step_height)

    def can_stand_on(self, normal: Vec3) -> bool:
        return abs(normal[1]) >= math.cos(math.radians(self._settings.steepest_slope))

    def put(self, feet: Vec3, *, flying: bool) -> None:
        self.feet, self.flying, self.footing, self._rising = feet, flying, None, 0.0
        self._safe, self._landed = deque([feet], maxlen=3), False

    def ride(self) -> tuple[Vec3, float]:
        """Goes along with the footing, and says how far that moved and turned them."""
        scene, slot, before = self._scene, self.footing, self._footing_matrix
        if slot is None or scene.generation[slot] != self._footing_generation:
            return ZERO, 0.0
        if scene.world[slot].tobytes() == before.tobytes():
            return ZERO, 0.0
        after = self._footing_matrix = scene.world[slot].copy()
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
        """One tick's move. Returns True if they fell out of the world and were put back."""
        if self.flying:
            self.feet, self.footing, self._rising = maths.add(self.feet, wish), None, 0.0
            return False
        still = self.footing is not None and not (jump or any(wish) or self._physics.stirred)
        if still or not self._physics.ground_ready:
            return False
        self._steps += 1
        self._walk(wish, jump)
        if self.footing is not None and not self._landed:
            self._safe, self._landed = deque([self.feet], maxlen=3), True
        elif self.footing is not None and self._steps % (TICKS_A_SECOND // 2) == 0:
            self._safe.append(self.feet)
        if self._rising < -_FALLING_OUT_SPEED and self._steps % 10 == 0:
            return self._rescue()
        return False

    def _walk(self, wish: Vec3, jump: bool) -> None:
        """Takes a move only if it gains on the wish or falls, so no push can shake them."""
        gravity = max(-self._scene.info.gravity[1], 0.1)
        start, wish = self.feet, (wish[0], 0.0, wish[2])
        standing = self.footing is not None and not jump
        if jump and self.footing is not None:
            self._rising = math.sqrt(2 * gravity * self._settings.jump_height)
        if standing:
            way, shoved = self._capsule.walk(start, wish) if any(wish) else (ZERO, False)
            feet, support = maths.add(start, way), self.footing
        else:
            (feet, support), shoved = self._fall(wish, gravity), False
        below = self._settings.step_height * standing
        ground, footing = self._capsule.ground(feet, below, self.can_stand_on), None
        if ground and self.can_stand_on(ground.normal):
            if self._rising <= 0 or ground.point[1] > feet[1]:
                feet, footing = (feet[0], ground.point[1], feet[2]), ground.slot
        elif ground and ground.point[1] > feet[1]:
            self._rising = max(self._rising, -_WARY_FALL)
            support = support if standing else ground.slot
            feet, footing = self._leave_slope(feet, ground, below) or (start, None)
        moved = maths.subtract(feet, start)
        gained = shoved or maths.dot(moved, wish) > _LEAST_GAIN * maths.dot(wish, wish)
        if standing:
            held = not gained and any(wish) and (ground is not None or not self._physics.stirred)
        else:
            held = not gained and self._rising <= 0 and moved[1] > -_LEAST_DROP
            held &= support is not None and (footing is None or any(wish))
        if held:  # Someone who is wedged counts as standing, so that they can jump clear.
            feet, footing = start, support
        self.feet, self.footing = feet, footing
        if footing is not None:
            self._rising = 0.0
            self._footing_generation = int(self._scene.generation[footing])
            self._footing_matrix = self._scene.world[footing].copy()

    def _fall(self, wish: Vec3, gravity: float) -> tuple[Vec3, int | None]:
        """Where a tick in the air ends, and the slot that they met on the way."""
        fastest = _WARY_FALL if self._physics.building else _FASTEST_FALL
        self._rising = max(self._rising - gravity * TICK, -fastest)
        rise = self._rising * TICK
        moved, met = self._capsule.slide(self.feet, maths.add(wish, UP, rise))
        if rise > 0 and moved[1] < rise / 2:  # a ceiling
            self._rising = 0.0
        return maths.add(self.feet, moved), met

    def _leave_slope(self, feet: Vec3, slope: Hit, below: float) -> tuple[Vec3, int | None] | None:
        """The nearest place for feet that are inside a steep slope, and the footing there."""
        x, y, z = slope.normal
        level, depth = math.hypot(x, z), slope.point[1] - feet[1]
        out = maths.scaled((x, 0.0, z), (depth * y / level + _CLEAR_OF_SLOPE) / level)
        clear = maths.add(feet, self._capsule.walk(feet, out)[0])
        ground = self._capsule.ground(clear, below, self.can_stand_on)
        if ground and self.can_stand_on(ground.normal):
            lands = self._rising <= 0 or ground.point[1] > feet[1]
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
