"""The visitor, who joins a character controller (the feet) to a play space (the head).

An `Intent` is applied in each frame, and the feet move in each tick. The view trails the feet in
two ways: it is interpolated between ticks, and it eases up and down steps.
"""

import math
from typing import Literal

from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.effects.types import Walker
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.queries import Hit
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.visitor.controls import Intent
from worldbridge.core.visitor.locomotion import DOWN, CharacterController
from worldbridge.core.visitor.play_space import PlaySpace
from worldbridge.core.visitor.steering import Goal, Steering
from worldbridge.core.visitor.vignette import eased, wanted_vignette
from worldbridge.scene_sync.graph.scene import Scene

Arrival = Literal["land", "drop", "exact"]
"""How a placed visitor meets the ground.

`land` puts them on the ground below at once, and `drop` lets them fall to it. `exact` is like
`drop`, but they crouch if that keeps their eyes at the given height.
"""
_FARTHEST_LANDING = 100.0
_KNEES = 0.3
_SEATED_EYES = 0.7
"""How far the eyes are above the hips in a seat."""
_EASING = 0.8
"""The factor by which the eyes' lag behind a step shrinks in each tick."""
_BLINK_SECONDS = 0.2


class Visitor:
    def __init__(self, scene: Scene, physics: Physics, settings: VisitorSettings) -> None:
        self._physics, self._settings = physics, settings
        self.character = CharacterController(scene, physics, settings)
        self._play_space = PlaySpace()
        self._steering = Steering(scene, self.character, self._play_space, settings)
        self.goal: Goal | None = None
        """Where a script has told them to walk."""
        self.has_moved = False
        """Whether they have moved of their own accord since they were last placed."""
        self.own_moves = 0
        """Counts the steps and teleports that they have made of their own accord."""
        self.last_step: Vec3 = ZERO
        """How far their feet moved in the last tick."""
        self.seat: Pose | None = None
        """Where their hips are while they sit."""
        self._before_sitting: tuple[Vec3, bool] = ZERO, True
        """Where their feet were, and whether they flew."""
        self.guided = False
        """Whether a tour moves them. It ends when they move, or anything else moves them."""
        self.blink = 0.0
        """How dark the view is after a teleport, from 1 down to 0."""
        self.vignette = 0.0
        self._wants_flight = settings.fly
        self._intent, self._jump = Intent(), False
        self._in_headset = False
        self._headset_tracked = False
        """Whether a headset has said where the head is. Until then it gives the default pose."""
        self._lowered, self._crouching = 0.0, False
        """How far the view lies below standing height, and whether it is to stay there."""
        self._lag: Vec3 = ZERO
        """The way back to where the view was before the last tick."""
        self._carried: Vec3 = ZERO
        """How far a platform has moved them since `take_walker`."""

    def configure(self, settings: VisitorSettings) -> None:
        old, self._settings = self._settings, settings
        self.character.configure(settings)
        self._steering.settings = settings
        if settings.fly != old.fly:
            self._wants_flight = self.character.flying = settings.fly
        if (settings.seated, settings.eye_height) != (old.seated, old.eye_height):
            self._measure_height()

    @property
    def eyes(self) -> Pose:
        return maths.in_world(self.rig(), self._play_space.head)

    @property
    def eye_height(self) -> float:
        """How far their eyes are above their feet now."""
        return self._play_space.eye_height

    @property
    def heading(self) -> float:
        return self._play_space.heading

    def rig(self, part: float = 1.0) -> Rig:
        """Returns the rig at that fraction of the last tick."""
        feet = maths.add(self.character.feet, self._lag, 1 - part)
        return self._play_space.rig(maths.add(feet, UP, -self._lowered))

    def take_walker(self) -> Walker:
        carried, self._carried = self._carried, ZERO
        hovering = self.character.support is None
        return Walker(
            None, self.character.feet, self._play_space.heading, hovering=hovering, carried=carried
        )

    def track(self, input: Input) -> None:
        """Follows the head. The first headset carries on from the view that it takes over."""
        if input.in_headset and not self._headset_tracked:
            self._take_over(input.head)
        self._play_space.head = input.head
        if input.in_headset != self._in_headset:
            self._in_headset = input.in_headset
            self._measure_height()

    def place(self, eyes: Pose, arrival: Arrival) -> None:
        """Puts their eyes at a pose. With no ground below, they fly."""
        height = self._play_space.eye_height
        feet = maths.add(eyes.position, UP, -height)
        ground = None if self._wants_flight else self._ground_under(eyes.position)
        self._lowered = 0.0
        if ground and (arrival == "land" or ground.point[1] > feet[1]):
            self._lowered = ground.point[1] - feet[1] if arrival == "exact" else 0.0
            feet = ground.point
        self._play_space.face(maths.yaw_pitch(eyes.rotation)[0])
        self._put(feet, flying=ground is None)
        self._crouching, self.has_moved = self._lowered > 0, False

    def land_again(self, eyes: Pose, arrival: Arrival) -> None:
        """Places them once more if ground has appeared over their feet, or under their flight."""
        if self._wants_flight or self.seat:
            return
        ground = self._ground_under(eyes.position)
        if ground and (self.character.flying or ground.point[1] > self.character.feet[1] + 0.05):
            self.place(Pose(eyes.position, self.eyes.rotation), arrival)

    def stop_flying(self) -> bool:
        """Lets them fall, if they are clear of things and will land on a floor. Returns whether."""
        character = self.character
        if self.seat:
            return False
        ground = self._physics.cast(maths.add(character.feet, UP, _KNEES), DOWN, _FARTHEST_LANDING)
        if not (ground and character.can_stand_on(ground.normal) and self._physics.ground_ready):
            return False
        if self._physics.cast(maths.add(character.feet, UP, _KNEES), UP, self.eye_height - _KNEES):
            return False
        self._wants_flight = False
        character.put(character.feet, flying=False)
        return True

    def teleport_to(self, feet: Vec3) -> None:
        self._play_space.face(self._play_space.heading)
        self._put(feet, flying=self._wants_flight)
        self._lowered, self.blink, self.has_moved = 0.0, 1.0, True
        self.own_moves += 1

    def glide(self, shift: Vec3) -> None:
        """Moves them a little way. Their eyes ease up or down after their feet."""
        self.character.put(maths.add(self.character.feet, shift), flying=self.character.flying)
        self._lowered, self.has_moved = self._lowered + shift[1], True

    def push(self, velocity: Vec3) -> None:
        self.character.push(velocity)
        self.has_moved |= any(velocity)

    def sit(self, hips: Vec3, heading: float) -> None:
        """Seats them until they move, jump or teleport."""
        if not self.seat:
            self._before_sitting = self.character.feet, self.character.flying
        self._play_space.face(heading)
        self._put(maths.add(hips, UP, _SEATED_EYES - self.eye_height), flying=True)
        self._lowered, self.blink, self.has_moved = 0.0, 1.0, True
        self.seat = Pose(hips, maths.from_yaw_pitch(heading))

    def get_up(self) -> None:
        """Puts someone who sits back where they stood before."""
        if self.seat:
            feet, flying = self._before_sitting
            self._put(feet, flying=flying)
            self.blink = 1.0

    def walk_to(self, goal: Vec3) -> None:
        self.get_up()
        self.goal, self.guided = Goal(goal), False

    def guide(self, feet: Vec3, turn: float, *, flying: bool, smooth: bool) -> None:
        """Moves and turns them for a tour: as one tick of a glide, or else in a blink."""
        before = maths.add(self.character.feet, UP, -self._lowered)
        self._play_space.turn(turn)
        self._put(feet, flying=flying or self._wants_flight)
        self._lowered, self.guided, self.has_moved = 0.0, True, True
        if smooth:
            self._lag = maths.subtract(before, feet)
        else:
            self.blink = 1.0

    def apply(self, intent: Intent, dt: float) -> None:
        """Applies a frame's intent, before that frame's ticks."""
        # A stick that was pushed already as they sat down must be let go first.
        sets_off = any(intent.move) and not any(self._intent.move)
        if self.seat and (sets_off or intent.jump or intent.toggle_flight):
            self.get_up()
        shift, turn = self.character.ride()
        self._carried, self._intent = maths.add(self._carried, shift), intent
        self._jump |= intent.jump
        if turn or intent.turn:
            self._play_space.turn(turn + intent.turn)
        if intent.toggle_flight:
            self._wants_flight = self.character.flying = not self.character.flying
        if intent.recentre:
            self._play_space.recentre()
            self._measure_height()
            if self.seat:
                self.sit(self.seat.position, maths.yaw_pitch(self.seat.rotation)[0])
        self.has_moved |= any(shift) or bool(intent.turn) or intent.toggle_flight or intent.jump
        if self.guided:
            moves = intent.turn or intent.jump or intent.toggle_flight or intent.aim
            self.guided = not (moves or any(intent.move))
        self.blink = max(self.blink - dt / _BLINK_SECONDS, 0.0)
        wanted = wanted_vignette(self._lag, bool(intent.turn), self._settings) * self._in_headset
        self.vignette = eased(self.vignette, wanted, dt)

    def tick(self) -> None:
        if self.seat:
            return
        character, start = self.character, self.character.feet
        stride, was_standing = self._play_space.take_stride(), character.support is not None
        if self.goal:
            wish = self._steering.towards(self.goal, self.eyes.position)
        else:
            wish = self._steering.by_controls(self._intent)
        if any(wish):
            self.has_moved, self._crouching = True, False
        self.own_moves += any(wish) or any(stride) or self._jump
        put_back, self._jump = character.step(maths.add(wish, stride), self._jump), False
        if put_back:
            self._lag, self.blink, self.goal = ZERO, 1.0, None
            return
        moved, lowered = maths.subtract(character.feet, start), self._lowered
        self.last_step = moved
        if was_standing and character.support is not None:
            self._lowered += moved[1]
        if not self._crouching:
            self._lowered = self._lowered * _EASING if abs(self._lowered) > 1e-4 else 0.0
        self._lag = maths.add(maths.subtract(stride, moved), UP, self._lowered - lowered)
        if self.goal:
            arrived, ready = math.hypot(*wish) < 1e-4, self._physics.ground_ready
            if arrived or self._steering.is_blocked(
                self.goal, self.eyes.position, ground_ready=ready
            ):
                self.goal = None

    def _ground_under(self, eyes: Vec3) -> Hit | None:
        return self._physics.cast(maths.add(eyes, UP, 0.01), DOWN, _FARTHEST_LANDING)

    def _take_over(self, head: Pose) -> None:
        """Keeps their place and heading. On the ground, their eyes go to the user's own height."""
        play_space = self._play_space
        heading, height = play_space.heading, play_space.eye_height
        play_space.head, self._in_headset = head, True
        self._headset_tracked = head != Input().head
        self._measure_height()
        play_space.face(heading)
        if self.character.flying:
            feet = maths.add(self.character.feet, UP, height - play_space.eye_height)
            self.character.put(feet, flying=True)

    def _put(self, feet: Vec3, *, flying: bool) -> None:
        self.character.put(feet, flying=flying)
        self._lag, self.goal, self._crouching = ZERO, None, False
        self.guided, self.seat, self.last_step = False, None, ZERO

    def _measure_height(self) -> None:
        seated, play_space = self._settings.seated and self._in_headset, self._play_space
        play_space.lift = self._settings.eye_height - play_space.head.position[1] if seated else 0.0
