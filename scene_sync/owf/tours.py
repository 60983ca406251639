"""The format's tours."""

from typing import Annotated, Any

from msgspec import Meta

from worldbridge.scene_sync.components.tour import Stop, Tour, TourMode
from worldbridge.scene_sync.owf.values import Amount, Schema, Vector, read


class _Waypoint(Schema, frozen=True, gc=False):
    position: Vector
    look_at: Vector
    description: str = ""
    pause_duration: Amount = 0.0


class _Tour(Schema, frozen=True, gc=False):
    name: str
    waypoints: Annotated[tuple[_Waypoint, ...], Meta(min_length=1, max_length=1000)]
    mode: TourMode = "walk"
    speed: Annotated[float, Meta(gt=0, le=1000)] = 3.0
    loop_tour: bool = False
    autostart: bool = False


def read_tour(value: Any) -> Tour:
    given = read(value, _Tour)
    stops = (Stop(w.position, w.look_at, w.description, w.pause_duration) for w in given.waypoints)
    return Tour(given.name, tuple(stops), given.mode, given.speed, given.loop_tour, given.autostart)
