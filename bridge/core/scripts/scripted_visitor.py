"""Does to the visitor what scripts ask, and collects what scripts are to hear of them."""

import math
from collections import deque

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.events import TeleportEvent
from worldbridge.core.frame import Frame
from worldbridge.core.scripts.consent import Consent
from worldbridge.core.scripts.pointing import Pointing
from worldbridge.core.scripts.volumes import STILL_SECONDS, Volumes
from worldbridge.core.ticks import TICK
from worldbridge.core.visitor.placement import Placement
from worldbridge.core.visitor.visitor import Visitor
from worldbridge.scene_sync.components.entity import VISITOR_KEY
from worldbridge.scene_sync.components.triggers import Teleport, Travel
from worldbridge.scene_sync.graph.hierarchy import PARENT
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.scripts import (
    HIPS_HEIGHT,
    Crossed,
    Listeners,
    MoveVisitor,
    ScriptRequest,
    SendVisitor,
    SetGravity,
    ToScripts,
    VisitorState,
)

_LONGEST_GLIDE = 0.5
"""A shorter move is taken for one step of a ride. A longer one, or any turn, is a blink."""
_LEAST_TELEPORT = 0.01
_COASTING_SECONDS = 2.0
"""For this long after their own last step, as in a fall, they still go where they meant to."""
_BOUNCE_SECONDS = 0.5
_MOST_REQUESTS = 16


class ScriptedVisitor:
    def __init__(self, scene: Scene, frame: Frame, visitor: Visitor, placement: Placement) -> None:
        self._frame, self._visitor, self._placement = frame, visitor, placement
        self._scene = scene
        self.active = False
        """Whether the world has scripts."""
        self.outbox: list[ToScripts] = []
        """Whoever sends these clears the list."""
        self.consent = Consent(scene, frame)
        self.pointing = Pointing(scene, self.consent, self.outbox)
        self.camera: Pose | None = None
        """While this is set, scripts see the visitor there, and cannot move them."""
        self._volumes = Volumes(scene)
        self._requests: deque[MoveVisitor | SendVisitor] = deque(maxlen=_MOST_REQUESTS)
        self._moves = self._own_moves = 0
        self._moved_at = self._own_move_at = -math.inf
        self._jump: tuple[Vec3, float] = ZERO, -math.inf
        """From where, and when, a script last moved them in a blink."""
        self._sat_after = -1
        """The visitor's count of acts when they were last seated, unless a script released them."""

    def receive(self, request: ScriptRequest) -> None:
        match request:
            case Listeners():
                self._volumes.watch(request.volumes)
                self.pointing.listen(request, self._frame)
            case SetGravity():
                self._visitor.character.gravity = request.gravity
            case MoveVisitor() if self.camera:
                self._moves = request.number
            case _:
                self._requests.append(request)

    def state(self) -> VisitorState:
        visitor = self._visitor
        return VisitorState(
            self.camera or visitor.eyes,
            self._hips,
            ZERO if self.camera else maths.scaled(visitor.last_step, 1 / TICK),
            self._frame.input.in_headset,
            visitor.seat is not None,
            bool(self.consent.previous),
            self._moves,
        )

    def tick(self, frame: Frame) -> None:
        if not self.active:
            return
        self._note_own_moves()
        while self._requests:
            self._obey(self._requests.popleft())
        if self._visitor.character.pushed:
            self._moved_at = frame.time
        self.consent.expire()
        if self._volumes.is_due(self._hips, frame.time):
            self.check_volumes()

    def carry(self, frame: Frame) -> None:
        """Moves the parent of whatever scripts have attached to the visitor."""
        if (slot := self._scene.slots.get(VISITOR_KEY)) is None:
            return
        hips, eyes = self._hips, self.camera or self._visitor.eyes
        if not (self.camera or frame.rig_override):  # the view is between two ticks
            hips = maths.add(hips, maths.subtract(frame.eyes.position, eyes.position))
        facing = maths.from_yaw_pitch(maths.yaw_pitch(eyes.rotation)[0])
        self._scene.write(slot, position=hips, rotation=facing)

    def check_volumes(self) -> None:
        """Notes the entities that the visitor has entered and left."""
        for crossing in self._volumes.check(self._hips, self._frame.time):
            self.outbox.append(Crossed(crossing.key, crossing.entered))
            if crossing.approached and self._came_by_themselves:
                self.consent.note_act()

    def vet_trigger(self, slot: int, action: Teleport | Travel) -> bool:
        """Whether a trigger may act. One that a script may have set off counts as that script."""
        self._note_own_moves()
        if not self._is_scripted(slot) and (self._came_by_themselves or not self.active):
            return True
        if isinstance(action, Travel):
            self.consent.request(action.address)
            return False
        self._moved_at = self._frame.time
        return True

    def _is_scripted(self, slot: int) -> bool:
        while slot >= 0 and not self._scene.values["scripted"][slot]:
            slot = int(self._scene.links[slot, PARENT])
        return slot >= 0

    def _note_own_moves(self) -> None:
        if self._own_moves != self._visitor.own_moves:
            self._own_moves, self._own_move_at = self._visitor.own_moves, self._frame.time

    @property
    def _came_by_themselves(self) -> bool:
        since = max(self._frame.time - _COASTING_SECONDS, self._moved_at + STILL_SECONDS)
        return self._own_move_at >= since

    @property
    def _hips(self) -> Vec3:
        if self.camera:
            return maths.add(self.camera.position, UP, HIPS_HEIGHT - STANDING_EYE_HEIGHT)
        seat = self._visitor.seat
        return seat.position if seat else maths.add(self._visitor.character.feet, UP, HIPS_HEIGHT)

    def _obey(self, request: MoveVisitor | SendVisitor) -> None:
        if isinstance(request, SendVisitor):
            self.consent.request(request.address)
        else:
            self._moves = request.number
            self._move(request)

    def _bounces(self, hips: Vec3, distance: float) -> bool:
        """Whether a move undoes one just made. Two lifts can end inside each other for ever."""
        start, time = self._jump
        return self._frame.time < time + _BOUNCE_SECONDS and math.dist(hips, start) < min(
            distance / 2, 1.0
        )

    def _move(self, move: MoveVisitor) -> None:
        visitor, before = self._visitor, self._hips
        hips, turns = move.hips or before, move.heading is not None
        heading = visitor.heading if move.heading is None else move.heading
        distance = math.dist(hips, before)
        if move.seated is False:
            if not visitor.seat:
                return  # they have got up by themselves, and may have walked on
            self._sat_after = -1
            visitor.get_up()
        if move.seated:
            # Someone who got up stays up, until they enter or click something again.
            if not visitor.seat and self._sat_after == self.consent.acts:
                return
            self._sat_after = self.consent.acts
            visitor.sit(hips, heading)
        elif turns or distance > _LONGEST_GLIDE or move.seated is False:
            if self._bounces(hips, distance):
                return
            self._jump = before, self._frame.time
            eyes = maths.add(hips, UP, visitor.eye_height - HIPS_HEIGHT)
            self._placement.place(Pose(eyes, maths.from_yaw_pitch(heading)), "drop")
            visitor.blink = 1.0
        elif distance and not visitor.seat:
            visitor.glide(maths.subtract(hips, before))
        if move.velocity is not None and not visitor.seat:
            visitor.push(move.velocity)
        if math.dist(before, self._hips) >= _LEAST_TELEPORT:
            self._moved_at = self._frame.time
            position = maths.vec3([round(x, 4) for x in visitor.eyes.position])
            self._frame.emit(TeleportEvent(round(self._frame.time, 4), position))
