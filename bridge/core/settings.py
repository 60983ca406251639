"""The settings for the visitor's movement and comfort."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta

from worldbridge.base.input import Haptic
from worldbridge.base.settings import Fraction, Section


class VisitorSettings(Section, frozen=True, kw_only=True):
    speed: Annotated[float, Meta(gt=0, le=50)] = 3.0
    run_factor: Annotated[float, Meta(ge=1, le=10)] = 2.0
    fly: bool = False
    step_height: Annotated[float, Meta(ge=0.05, le=0.8)] = 0.35
    steepest_slope: Annotated[float, Meta(ge=5, le=85)] = 50.0
    jump_height: Annotated[float, Meta(ge=0, le=10)] = 0.8
    smooth_movement: bool = True
    steer_by: Literal["head", "hand"] = "head"
    turning: Literal["snap", "smooth"] = "snap"
    snap_angle: Annotated[float, Meta(gt=0, le=180)] = 30.0
    turn_speed: Annotated[float, Meta(gt=0, le=720)] = 120.0
    dead_zone: Annotated[float, Meta(ge=0, le=0.9)] = 0.2
    vignette: Fraction = 0.6
    seated: bool = False
    eye_height: Annotated[float, Meta(ge=0.5, le=3)] = 1.7
    haptics: Fraction = 1.0
    name_tags: bool = True
    personal_space: bool = True
    max_people: Annotated[int, Meta(ge=0, le=1024)] = 128

    def scale_haptics(self, haptics: Iterable[Haptic]) -> tuple[Haptic, ...]:
        strength = self.haptics
        return tuple(Haptic(h.side, h.amplitude * strength, h.seconds) for h in haptics if strength)
