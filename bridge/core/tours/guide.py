"""Takes the visitor along a tour, until it ends or they move by themselves.

On a screen they glide from stop to stop. In a headset, motion that they did not ask for would make
them ill, so the view fades, and they jump.
"""

import math

from worldbridge.base import maths
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.events import CaptionRequested
from worldbridge.core.frame import Frame
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.ticks import TICK
from worldbridge.core.visitor.locomotion import DOWN
from worldbridge.core.visitor.visitor import Visitor
from worldbridge.scene_sync.components.tour import Tour

_FADE_SECONDS = 0.3
_LEAST_BETWEEN_JUMPS, _LEAST_IN_HEADSET = 1.0, 4.0
_LEAST_CAPTION_SECONDS = 4.0
_FARTHEST_GROUND = 100.0
_STEP = 0.5
"""Someone whose feet end a flight this near the ground stands on it."""


class Guide:
    def __init__(self, visitor: Visitor, physics: Physics) -> None:
        self._visitor, self._physics = visitor, physics
        self.tour: Tour | None = None
        self._stop, self._arrived = 0, 0.0
        """The last stop that was reached, and when."""
        self._heading = 0.0
        self._jumps_at = math.inf

    def start(self, tour: Tour, frame: Frame) -> None:
        self.tour = tour
        self._arrive(tour, 0, frame, smooth=False)

    def tick(self, frame: Frame) -> None:
        if frame.rig_override or not self._visitor.guided:
            self.tour = None
        if (tour := self.tour) is None:
            return
        here, following = tour.stops[self._stop], (self._stop + 1) % len(tour.stops)
        left_for = frame.tick_time - self._arrived - here.pause
        if not following and not (tour.loop and self._stop):
            self.tour = None
        elif frame.input.in_headset or tour.mode == "teleport" or not following:
            least = _LEAST_IN_HEADSET if frame.input.in_headset else _LEAST_BETWEEN_JUMPS
            if math.isinf(self._jumps_at):
                due = self._arrived + max(here.pause, least)
                self._jumps_at = max(due, frame.tick_time + _FADE_SECONDS)
            if frame.tick_time >= self._jumps_at:
                self._arrive(tour, following, frame, smooth=False)
        elif left_for > 0:
            self._jumps_at, there = math.inf, tour.stops[following]
            seconds = math.dist(here.eyes, there.eyes) / tour.speed
            if left_for >= seconds - TICK / 2:
                self._arrive(tour, following, frame, smooth=True)
            else:
                eyes = maths.mix(here.eyes, there.eyes, left_for / seconds)
                look_at = maths.mix(here.look_at, there.look_at, left_for / seconds)
                self._move(eyes, look_at, _FARTHEST_GROUND * (tour.mode == "walk"), smooth=True)

    def fade(self, frame: Frame) -> None:
        """Darkens the view as a jump comes near."""
        if self.tour:
            darkness = 1 - (self._jumps_at - frame.time) / _FADE_SECONDS
            frame.output.fade = max(frame.output.fade, min(darkness, 1.0))

    def _arrive(self, tour: Tour, number: int, frame: Frame, *, smooth: bool) -> None:
        stop = tour.stops[number]
        self._stop, self._arrived, self._jumps_at = number, frame.tick_time, math.inf
        if not smooth:  # a glide adds to where they have turned their head, and a jump resets it
            self._heading = maths.yaw_pitch(self._visitor.eyes.rotation)[0]
        reach = _FARTHEST_GROUND if tour.mode == "walk" else self._visitor.eye_height + _STEP
        self._move(stop.eyes, stop.look_at, reach, smooth=smooth)
        if stop.caption:
            until = frame.tick_time + max(stop.pause, _LEAST_CAPTION_SECONDS)
            frame.emit(CaptionRequested(stop.caption, until))

    def _move(self, eyes: Vec3, look_at: Vec3, reach: float, *, smooth: bool) -> None:
        """Puts them on any ground within reach below the point, or else their eyes at it."""
        ground = self._physics.cast(maths.add(eyes, UP, 0.01), DOWN, reach) if reach else None
        feet = ground.point if ground else maths.add(eyes, UP, -self._visitor.eye_height)
        x, _, z = maths.subtract(look_at, eyes)
        heading = math.atan2(-x, -z) if math.hypot(x, z) > 1e-6 else self._heading
        self._visitor.guide(feet, heading - self._heading, flying=ground is None, smooth=smooth)
        self._heading = heading
