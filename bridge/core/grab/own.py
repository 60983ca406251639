"""The things that the visitor moves: held, or not yet at rest. The source is told of each."""

import math
from dataclasses import dataclass

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.core.frame import Frame
from worldbridge.core.grab.impacts import impacts_of
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.frames import in_parent, motion_in_parent
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.messages import OwnMoves, Refused, Released, Rested, Taken
from worldbridge.scene_sync.source.moves import Move, MoveState, pack_moves

_CLAIM = "visitor"
_MOST_THINGS = 32
"""Beyond this many, what the visitor's things hit moves here only."""
_MOST_PIECES = 128
"""The same for pieces of debris, which are counted apart."""
_STILL_SPEED, _STILL_SPIN, _STILL_TICKS = 0.02, 0.1, 20
_REFUSED_TICKS = 120
"""For this long after a refusal, touching the thing does not ask for it again."""


@dataclass(slots=True)
class _Owned:
    generation: int
    start: list[float]
    """Its position and rotation when it was taken."""
    held: bool
    last: Move | None = None
    """The latest move, unless the source does not know the thing."""
    velocity: Vec3 = ZERO
    spin: Vec3 = ZERO
    thrown_at: float = 0.0
    """The speed that the arm gave it."""
    still_for: int = 0


class OwnThings:
    def __init__(
        self, scene: Scene, physics: Physics, frame: Frame, keys: ThingKeys, others: OthersThings
    ) -> None:
        self._scene, self._physics, self._frame = scene, physics, frame
        self._keys, self._others = keys, others
        self._owned: dict[int, _Owned] = {}
        self._refused_until: dict[int, int] = {}
        self._sent: list[Move] = []

    def holds(self, slot: int) -> bool:
        """Whether the thing is still there, and still the visitor's to hold."""
        owned = self._owned.get(slot)
        return owned is not None and owned.held and self._is_there(slot, owned)

    def hold(self, slot: int, hand: str, *, near: bool) -> None:
        self._others.forget(slot)
        self._physics.carrying.begin(slot, in_hand=True)
        self._take(slot, held=True, hand=hand, near=near)

    def set_moving(self, slot: int) -> None:
        """Takes a body that the visitor has set going, such as a piece of what they broke."""
        if slot not in self._owned and self._has_room_for(slot):
            self._take(slot, held=False)

    def wake(self, piece: int) -> None:
        """Takes a piece that is pinned where it came to rest, so that it can be pushed or fall."""
        if not self._scene.claimed[piece] and self._has_room_for(piece):
            self._physics.carrying.end(piece)
            self._take(piece, held=False)

    def pushers(self) -> list[int]:
        """Returns the things that move, except for pieces that are not held."""
        return [
            slot
            for slot, owned in self._owned.items()
            if (owned.held or slot not in self._physics.debris)
            and math.hypot(*owned.velocity) > _STILL_SPEED
        ]

    def put(self, slot: int, pose: Pose, velocity: Vec3, spin: Vec3) -> None:
        """Moves a held thing. All is in world space."""
        owned, local = self._owned[slot], in_parent(self._scene, slot, pose)
        owned.velocity, owned.spin = velocity, spin
        self._scene.write(slot, position=local.position, rotation=local.rotation)

    def release(self, slot: int, thrown_at: float) -> None:
        """Lets a thing go on as it was last `put`."""
        owned, physics = self._owned[slot], self._physics
        owned.held, owned.thrown_at, owned.still_for = False, thrown_at, 0
        falls = slot in physics.loose or slot in physics.debris
        if not falls:
            owned.velocity = owned.spin = ZERO
        physics.carrying.end(slot, owned.velocity, owned.spin)
        if move := self._move(slot, MoveState.FREE):
            self._frame.emit(Released(move))
        if not falls:
            self._rest(slot)

    def on_refused(self, refusal: Refused) -> None:
        for slot, owned in list(self._owned.items()):
            if owned.last and owned.last.key == refusal.thing:
                if refusal.restore and self._is_there(slot, owned):
                    self._scene.write(slot, position=owned.start[:3], rotation=owned.start[3:])
                    self._physics.carrying.begin(slot, in_hand=False)  # which stops it
                self._refused_until[slot] = self._frame.tick + _REFUSED_TICKS
                self._give_up(slot)

    def follow_others(self, frame: Frame) -> None:
        """Gives way to others' moves. Those sent before the visitor caught a thing are dropped."""
        if (due := self._others.take_due(frame.time)) is None:
            return
        slots, rows = due
        for slot in self._owned.keys() & slots.tolist():
            if self._owned[slot].held and rows["state"][slots == slot][0] != MoveState.HELD:
                slots, rows = slots[slots != slot], rows[slots != slot]
            else:
                self._give_up(slot)
        self._others.follow(slots, rows, frame.time)

    def tick(self, frame: Frame) -> None:
        """Breaks and takes over what the things hit, and notices those that have stopped."""
        physics = self._physics
        while physics.pushed:
            self._take_if_free(physics.pushed.pop())
        for slot, owned in list(self._owned.items()):
            if not self._is_there(slot, owned):
                self._rest(slot)
                continue
            for other, normal in physics.carrying.touching(slot):
                self._take_if_free(physics.body_of(other))
                if not owned.held and other not in physics.debris:
                    speed = maths.dot(owned.velocity, normal)
                    blows = impacts_of(self._scene, slot, other, normal, speed, owned.thrown_at)
                    frame.events.extend(blows)
                    if blows:
                        owned.velocity, owned.thrown_at = ZERO, 0.0
            if not owned.held and physics.ready:
                owned.velocity, owned.spin = physics.carrying.motion_of(slot)
                still = math.hypot(*owned.velocity) < _STILL_SPEED
                still &= math.hypot(*owned.spin) < _STILL_SPIN
                owned.still_for = owned.still_for + 1 if still else 0
                if owned.still_for > _STILL_TICKS:
                    self._rest(slot)

    def report(self, frame: Frame) -> None:
        if not (self._owned or self._sent):
            return
        moves = [
            move
            for slot, owned in self._owned.items()
            if self._is_there(slot, owned)
            and (move := self._move(slot, MoveState.HELD if owned.held else MoveState.FREE))
        ]
        if moves != self._sent:
            self._sent = moves
            frame.emit(OwnMoves(pack_moves(moves)))

    def _is_there(self, slot: int, owned: _Owned) -> bool:
        return bool(self._scene.generation[slot] == owned.generation and self._scene.shown[slot])

    def _take_if_free(self, slot: int) -> None:
        physics = self._physics
        if slot in self._owned or not physics.is_dynamic(slot):
            return
        moves = math.hypot(*physics.velocity_of(slot)) > _STILL_SPEED
        if moves and self._frame.tick >= self._refused_until.get(slot, 0):
            self.set_moving(slot)

    def _has_room_for(self, slot: int) -> bool:
        pieces = len(self._owned.keys() & self._physics.debris)
        if slot in self._physics.debris:
            return pieces < _MOST_PIECES
        return len(self._owned) - pieces < _MOST_THINGS

    def _take(self, slot: int, *, held: bool, hand: str = "", near: bool = False) -> None:
        scene = self._scene
        start = scene.local[slot, :7].tolist()
        owned = self._owned[slot] = _Owned(int(scene.generation[slot]), start, held)
        if not held:
            owned.velocity, owned.spin = self._physics.carrying.motion_of(slot)
        scene.claim(slot, _CLAIM)
        if move := self._move(slot, MoveState.HELD if held else MoveState.FREE):
            self._frame.emit(Taken(move, hand, near))

    def _move(self, slot: int, state: MoveState) -> Move | None:
        scene, owned = self._scene, self._owned[slot]
        if (key := self._keys.key_of(slot)) is None:
            return None
        pose = scene.local[slot, :7].tolist()
        motion = motion_in_parent(scene, slot, owned.velocity, owned.spin)
        owned.last = Move(key, state, tuple(pose[:3]), tuple(pose[3:]), *motion)
        return owned.last

    def _rest(self, slot: int) -> None:
        owned = self._owned[slot]
        if self._scene.generation[slot] == owned.generation:
            self._move(slot, MoveState.RESTING)
        if last := owned.last:
            self._frame.emit(
                Rested(Move(last.key, MoveState.RESTING, last.position, last.rotation))
            )
        self._give_up(slot)

    def _give_up(self, slot: int) -> None:
        del self._owned[slot]
        self._physics.carrying.end(slot)
        self._scene.end_claim(slot, _CLAIM)
