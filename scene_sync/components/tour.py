"""A guided tour of a world."""

from typing import Literal

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.base import Component

TourMode = Literal["walk", "fly", "teleport"]


class Stop(Component, frozen=True, gc=False):
    eyes: Vec3
    look_at: Vec3
    caption: str = ""
    pause: float = 0.0


class Tour(Component, frozen=True, gc=False):
    name: str
    stops: tuple[Stop, ...]
    mode: TourMode = "walk"
    speed: float = 3.0
    loop: bool = False
    autostart: bool = False
