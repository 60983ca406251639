"""Tells scripts when the visitor enters, leaves, points at, clicks or holds an entity."""

import secrets
from collections.abc import Iterable
from typing import Literal

from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.overte.item import Item
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event
from worldbridge.scene_sync.overte.translate import id_text, key_of
from worldbridge.scene_sync.source.messages import Released, Taken
from worldbridge.scene_sync.source.moves import MoveState
from worldbridge.scene_sync.source.scripts import (
    Crossed,
    Listeners,
    Pointed,
    PointerPhase,
    RoundAxes,
    Volume,
)

_BOX, _BALL = (False, False, False), (True, True, True)
_ROUND_AXES: dict[str, RoundAxes] = {
    "sphere": _BALL,
    "ellipsoid": _BALL,
    "cylinder": (True, False, True),
    "cylinder-x": (False, True, True),
    "cylinder-y": (True, False, True),
    "cylinder-z": (True, True, False),
}
_POINTER_IDS = {None: 0, "left": 1, "right": 2}
_WATCHED = frozenset({"shape", "shapeType", "ignorePickIntersection"})
_Topic = Literal["enter", "click", "hover"]
_GrabMethod = Literal["startNearGrab", "startDistanceGrab", "releaseGrab"]


class Listen(Command, frozen=True):
    topic: _Topic
    everywhere: bool = False
    """By a signal of `Entities`, and not by a method of its own."""


class Crossing(Event, frozen=True):
    entity: str
    entered: bool


class Pointer(Event, frozen=True):
    entity: str
    phase: PointerPhase
    id: int
    point: Vec3
    normal: Vec3
    direction: Vec3
    held: bool


class Grab(Event, frozen=True):
    entity: str
    method: _GrabMethod
    hand: str


def round_axes(item: Item) -> RoundAxes | None:
    """The shape that Overte tests a point against. With None, nothing is ever inside."""
    shape = item.values.get("shape") or item.values.get("shapeType", "none")
    if shape == "none" and item.kind != "Zone":
        return None
    return _ROUND_AXES.get(shape, _BOX)


class Interaction(Namespace):
    files = ("interaction.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._items = host, host.store.items
        self._subscriptions: dict[Script, set[Listen]] = {}
        self._told = Listeners()
        self._stale = True
        self._identities: dict[int, bytes] = {}
        """Every entity, by its key."""
        self._zones_and_unpickable: set[bytes] = set()
        self._hands: dict[bytes, str] = {}
        """The hand in which each held entity was taken."""
        self._first_run = secrets.randbits(48)
        """Tells these runs of scripts from those of a file's last version, or of a lost process."""
        for identity in self._items:
            self._note_change(identity, None)
        host.store.watchers.append(self._note_change)
        host.handle(Listen, self._listen)
        host.listen(Crossed, self._cross)
        host.listen(Pointed, self._point)
        host.listen(Taken, self._grab)
        host.listen(Released, self._release)

    def after_tick(self) -> None:
        if self._stale:
            self._stale = False
            if (listeners := self._listeners()) != self._told:
                self._told = listeners
                self._host.session.publisher.emit(listeners)

    def script_ended(self, script: Script, *, undo: bool) -> None:
        self._stale |= self._subscriptions.pop(script, None) is not None

    def _listen(self, script: Script, listen: Listen) -> None:
        subscriptions = self._subscriptions.setdefault(script, set())
        self._stale |= listen not in subscriptions
        subscriptions.add(listen)

    def _note_change(self, identity: bytes, names: Iterable[str] | None) -> None:
        if names is not None and _WATCHED.isdisjoint(names):
            return
        self._stale |= (
            identity in self._zones_and_unpickable or identity in self._host.roster.current
        )
        self._zones_and_unpickable.discard(identity)
        if item := self._items.get(identity):
            self._identities[item.key] = identity
            if item.kind == "Zone" or item.values["ignorePickIntersection"]:
                self._zones_and_unpickable.add(identity)
                self._stale = True
        else:
            self._identities.pop(key_of(identity), None)
            self._hands.pop(identity, None)

    def _listeners(self) -> Listeners:
        items = self._items
        anywhere = {
            one.topic for own in self._subscriptions.values() for one in own if one.everywhere
        }
        runs: dict[bytes, int] = {}
        if "enter" in anywhere:
            runs = {
                identity: 0
                for identity in self._zones_and_unpickable
                if items[identity].kind == "Zone"
            }
            runs |= {s.entity: s.number for s in self._host.roster.running.values()}
        keys: dict[_Topic, set[int]] = {"click": set(), "hover": set()}
        for script, subscriptions in self._subscriptions.items():
            for listen in subscriptions if script.entity in items else ():
                if listen.topic == "enter":
                    runs[script.entity] = script.number
                else:
                    keys[listen.topic].add(items[script.entity].key)
        volumes = {
            item.key: Volume(axes, self._first_run + run)
            for identity, run in runs.items()
            if (item := items.get(identity)) and (axes := round_axes(item))
        }
        candidates = (
            items[one] for one in self._zones_and_unpickable if anywhere or any(keys.values())
        )
        return Listeners(
            volumes,
            frozenset(keys["click"]),
            frozenset(keys["hover"]),
            "click" in anywhere,
            "hover" in anywhere,
            frozenset(item.key for item in candidates if item.values["ignorePickIntersection"]),
        )

    def _cross(self, crossed: Crossed) -> None:
        if identity := self._identities.get(crossed.entity):
            self._host.send(Crossing(id_text(identity), crossed.entered))

    def _grab(self, taken: Taken) -> None:
        identity, hand = self._identities.get(taken.move.key), taken.hand or "mouse"
        if identity and taken.move.state == MoveState.HELD:
            self._hands[identity] = hand
            method: _GrabMethod = "startNearGrab" if taken.near else "startDistanceGrab"
            self._host.send(Grab(id_text(identity), method, hand))

    def _release(self, released: Released) -> None:
        if (identity := self._identities.get(released.move.key)) in self._hands:
            self._host.send(Grab(id_text(identity), "releaseGrab", self._hands.pop(identity)))

    def _point(self, event: Pointed) -> None:
        if identity := self._identities.get(event.entity):
            vectors, number = (event.point, event.normal, event.direction), _POINTER_IDS[event.side]
            self._host.send(Pointer(id_text(identity), event.phase, number, *vectors, event.held))
