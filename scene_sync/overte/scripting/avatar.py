"""`MyAvatar`, `Camera`, `HMD` and `AvatarManager`: what scripts know of people, and may do.

No command here reaches the microphone or the visitor's model, so no script can.
"""

import math
from typing import Annotated
from uuid import UUID

from msgspec import Meta, structs

from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Quat, Vec3
from worldbridge.scene_sync.components.entity import Viewpoint
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command, Event
from worldbridge.scene_sync.overte.translate import id_text
from worldbridge.scene_sync.source.scripts import HIPS_HEIGHT, MoveVisitor, SetGravity, VisitorState

SELF = UUID(int=1).bytes
"""Overte's name for one's own avatar. It is the session's ID where there is no domain."""
FASTEST = 50.0
STRONGEST_GRAVITY = 50.0
_USUAL_GRAVITY = -5.0
"""What Overte's avatars start with. A script that sets it is putting things back."""
_LEAST_TURN = math.radians(1)
_PEOPLE_SECONDS = 0.2
_Number = Annotated[float, Meta(ge=-1e7, le=1e7)]


class Move(Command, frozen=True):
    position: tuple[_Number, _Number, _Number] | None = None
    orientation: tuple[_Number, _Number, _Number, _Number] | None = None
    velocity: tuple[_Number, _Number, _Number] | None = None
    seated: bool | None = None


class Gravity(Command, frozen=True):
    value: _Number


class Visitor(Event, frozen=True):
    position: Vec3
    orientation: Quat
    velocity: Vec3
    eyes: Vec3
    view: Quat
    in_headset: bool
    seated: bool
    can_go_back: bool
    session: str
    name: str


class People(Event, frozen=True):
    people: list[tuple[str, str, Vec3, Quat]]
    """Each one's ID, name, hips and orientation."""


def hips_under(eyes: Vec3) -> Vec3:
    return maths.add(eyes, UP, HIPS_HEIGHT - STANDING_EYE_HEIGHT)


class Avatar(Namespace):
    files = ("avatar.js", "people.js", "devices.js")

    def __init__(self, host: ScriptHost) -> None:
        self._host, self._session = host, host.session
        self._state: VisitorState | None = None
        self._told: Visitor | None = None
        self._move: MoveVisitor | None = None
        """All that this tick's scripts have asked for."""
        self._moves = 0
        self._people, self._people_due = People([]), 0.0
        self._gravity_setter: Script | None = None
        host.handle(Move, self._take_move)
        host.handle(Gravity, self._set_gravity)
        host.listen(VisitorState, self._take_state)

    @property
    def session_id(self) -> bytes:
        return (self._host.domain and self._host.domain.session_id) or SELF

    @property
    def state(self) -> VisitorState:
        """Until the world says otherwise, the visitor is at the spawn point."""
        if self._state:
            return self._state
        spawn = self._session.publisher.info.spawn or Viewpoint()
        return VisitorState(Pose(spawn.position, spawn.rotation), hips_under(spawn.position))

    def move(self, **changes: object) -> None:
        """Moves the visitor at the end of the tick. It takes the fields of `MoveVisitor`."""
        if not self._move:
            self._moves = max(self._moves, self.state.moves) + 1
        self._move = structs.replace(self._move or MoveVisitor(self._moves), **changes)
        self._told = None

    def engine_started(self) -> None:
        self._told, self._people = None, People([])

    def before_tick(self) -> None:
        state = self.state
        # A report from before the last move would put the visitor back, as scripts see it.
        if state.moves >= self._moves and (visitor := self._described(state)) != self._told:
            self._told = visitor
            self._host.send(visitor, wake=False)
        if self._host.time >= self._people_due:
            self._people_due = self._host.time + _PEOPLE_SECONDS
            if (people := self._others()) != self._people:
                self._people = people
                self._host.send(people, wake=False)

    def after_tick(self) -> None:
        if self._move:
            self._session.publisher.emit(self._move)
            self._move = None

    def script_ended(self, script: Script, *, undo: bool) -> None:
        if undo and script is self._gravity_setter:
            self._session.publisher.emit(SetGravity(None))

    def _take_state(self, state: VisitorState) -> None:
        before, self._state = self.state, state
        answered = state.moves != before.moves
        if answered or (state.seated, state.in_headset) != (before.seated, before.in_headset):
            self._host.wake()

    def _take_move(self, script: Script, move: Move) -> None:
        self.move()
        if move.position:
            self.move(hips=move.position)
        if move.orientation:
            # Only the heading is taken, since a tilted horizon makes people sick.
            heading = maths.yaw_pitch(maths.normalised(move.orientation))[0]
            turn = math.remainder(heading - maths.yaw_pitch(self.state.eyes.rotation)[0], math.tau)
            self.move(heading=heading if abs(turn) > _LEAST_TURN else None)
        if move.velocity:
            speed = max(math.hypot(*move.velocity), FASTEST)
            self.move(velocity=maths.scaled(move.velocity, FASTEST / speed))
        if move.seated is not None:
            self.move(seated=move.seated)

    def _set_gravity(self, script: Script, gravity: Gravity) -> None:
        self._gravity_setter = script
        pull = None if gravity.value == _USUAL_GRAVITY else min(-gravity.value, STRONGEST_GRAVITY)
        self._session.publisher.emit(SetGravity(pull))

    def _described(self, state: VisitorState) -> Visitor:
        return Visitor(
            state.hips,
            maths.from_yaw_pitch(maths.yaw_pitch(state.eyes.rotation)[0]),
            state.velocity,
            state.eyes.position,
            state.eyes.rotation,
            state.in_headset,
            state.seated,
            state.can_go_back,
            id_text(self.session_id),
            self._session.request.link.name,
        )

    def _others(self) -> People:
        roots = ((peer, self._session.peer_poses.root_of(peer.id)) for peer in self._session.peers)
        return People([(f"{{{p.id}}}", p.name, at.position, at.rotation) for p, at in roots if at])
