"""Turns what pointers do on entities into events for scripts."""

import math

from msgspec.structs import replace

from worldbridge.base import maths
from worldbridge.base.input import Side
from worldbridge.base.vectors import UP, Vec3
from worldbridge.core.frame import Frame
from worldbridge.core.physics.queries import cast
from worldbridge.core.pointers.tracing import REACH, Pointer
from worldbridge.core.scripts.consent import Consent
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.scripts import Listeners, Pointed, PointerPhase, ToScripts

_MOVE_SECONDS = 0.05
"""The least time between reports of a pointer's movement."""
_LEAST_MOVE = 0.002


class Pointing:
    def __init__(self, scene: Scene, consent: Consent, outbox: list[ToScripts]) -> None:
        self._scene, self._consent, self._outbox = scene, consent, outbox
        self._listeners = Listeners()
        self._listening = False
        self._found: dict[Side | None, Pointed] = {}
        """What each pointer is on in this frame."""
        self._hovered: dict[Side | None, Pointed] = {}
        self._pressed: dict[Side | None, Pointed] = {}
        self._move_due = 0.0

    def listen(self, listeners: Listeners, frame: Frame) -> None:
        self._listeners = listeners
        frame.follows_mouse = bool(listeners.hoverable or listeners.any_hover)
        self._listening = bool(frame.follows_mouse or listeners.clickable or listeners.any_click)

    def click(self, slot: int, eyes: Vec3) -> None:
        """Presses and releases on the middle of an entity, from any distance."""
        key, point = int(self._scene.key[slot]), self._scene.position(slot)
        if self._takes_clicks(key):
            way = maths.unit(maths.subtract(point, eyes), UP)
            event = Pointed(key, "press", None, point, maths.scaled(way, -1), way)
            self._press(event)
            self._send(event, "release")

    def on_pointer(self, pointer: Pointer, frame: Frame) -> int | None:
        """Takes a pointer that is on an entity whose own script listens."""
        if not self._listening:
            return None
        keys, listeners, hit = self._scene.key, self._listeners, pointer.hit
        if int(keys[hit.slot]) in listeners.unpickable:
            start = maths.add(hit.point, pointer.direction, -hit.distance)
            behind = cast(
                self._scene,
                start,
                pointer.direction,
                REACH * frame.rig.scale,
                accept=lambda slot: int(keys[slot]) not in listeners.unpickable,
                panels=True,
            )
            if behind is None:
                return None
            hit = behind
        if (key := int(keys[hit.slot])) < 0:
            return None
        phase: PointerPhase = "press" if pointer.clicked else "move"
        side = pointer.side
        self._found[side] = Pointed(key, phase, side, hit.point, hit.normal, pointer.direction)
        return hit.slot if key in listeners.clickable or key in listeners.hoverable else None

    def update(self, frame: Frame) -> None:
        """Runs after the pointers have been traced."""
        if not (self._found or self._hovered or self._pressed):
            return
        found, self._found = self._found, {}
        reports_moves = frame.time >= self._move_due
        if reports_moves:
            self._move_due = frame.time + _MOVE_SECONDS
        for side in (None, "left", "right"):
            now = found.get(side)
            self._hover(side, now, reports_moves=reports_moves)
            if now and now.phase == "press" and self._takes_clicks(now.entity):
                self._pressed[side] = now
                self._press(now)
            elif side not in frame.held and (pressed := self._pressed.pop(side, None)):
                self._send(now if now and now.entity == pressed.entity else pressed, "release")

    def _hover(self, side: Side | None, now: Pointed | None, *, reports_moves: bool) -> None:
        before, listeners = self._hovered.get(side), self._listeners
        if before and not (now and now.entity == before.entity):
            self._send(self._hovered.pop(side), "leave")
            before = None
        if not (now and (listeners.any_hover or now.entity in listeners.hoverable)):
            return
        if not before or (reports_moves and math.dist(now.point, before.point) > _LEAST_MOVE):
            self._hovered[side] = now
            self._send(now, "move" if before else "enter")

    def _takes_clicks(self, key: int) -> bool:
        return self._listeners.any_click or key in self._listeners.clickable

    def _press(self, event: Pointed) -> None:
        self._consent.note_act()
        self._send(event, "press")

    def _send(self, event: Pointed, phase: PointerPhase) -> None:
        held = phase == "press" or event.side in self._pressed
        self._outbox.append(replace(event, phase=phase, held=held))
