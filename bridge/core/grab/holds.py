"""Who holds what: taking a thing, passing it from one hand to another, and letting go."""

import math
from typing import Literal

from worldbridge.base import maths
from worldbridge.base.input import Side
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import IDENTITY, ZERO, Quat, Vec3
from worldbridge.core.events import GrabEvent, ReleaseEvent
from worldbridge.core.frame import Frame
from worldbridge.core.grab.hold import Hold
from worldbridge.core.grab.own import OwnThings
from worldbridge.core.grab.things import Target, Things
from worldbridge.core.physics.clearance import Clearance
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.physics.frames import world_pose
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.graph.scene import Scene

Holder = Side | Literal["mouse", "script"]
_FASTEST_WALK = 15.0
_SNAP_COSINE = math.cos(math.radians(10) / 2)


class Holds:
    def __init__(
        self, scene: Scene, physics: Physics, frame: Frame, things: Things, own: OwnThings
    ) -> None:
        self._scene, self._physics, self._frame = scene, physics, frame
        self._things, self._own = things, own
        self.by_holder: dict[Holder, Hold] = {}
        self._names: dict[int, str] = {}
        """The name of each held thing, which outlasts its removal."""
        self._rig = Rig()
        self._walking: Vec3 = ZERO

    def take(self, who: Holder, target: Target, holder: Pose, facing: Quat, time: float) -> None:
        """Puts a thing in an empty hand, even out of the visitor's other one."""
        scene, slot = self._scene, target.slot
        giver = next((other for other, hold in self.by_holder.items() if hold.slot == slot), None)
        if giver:
            before = self.by_holder.pop(giver)
            pose, clearance = before.pose, before.clearance
        else:
            pose = world_pose(scene, slot)
            clearance = self._clearance(slot, pose)
            self._own.hold(slot, who if who in ("left", "right") else "", near=target.near)
            self._names[slot] = scene.values["name"][slot] or str(scene.values["id"][slot])
            self._frame.emit(GrabEvent(round(time, 4), self._names[slot], _rounded(pose.position)))
        self.by_holder[who] = Hold(slot, pose, clearance, holder, facing, target.point)

    def carry(self, who: Holder, holder: Pose, facing: Quat, clock: float) -> None:
        hold, rig = self.by_holder[who], self._frame.rig
        hold.follow(holder, facing)
        hold.record(clock, rig)
        velocity, spin = hold.motion(rig)
        self._own.put(hold.slot, hold.pose, maths.add(velocity, self._walking), spin)

    def release(self, who: Holder, time: float, throw: tuple[Vec3, Vec3] | None = None) -> None:
        """Lets go, with the velocity and the spin that the arm gives, or else gently."""
        hold, (velocity, spin) = self.by_holder.pop(who), throw or (ZERO, ZERO)
        pose = hold.pose
        if self._own.holds(hold.slot):
            pose = hold.clearance.follow(pose, self._frame.eyes.position)
            self._own.put(hold.slot, pose, maths.add(velocity, self._walking, bool(throw)), spin)
            self._own.release(hold.slot, math.hypot(*velocity))
        name = self._names.pop(hold.slot)
        self._frame.emit(ReleaseEvent(round(time, 4), name, _rounded(pose.position)))

    def grab_from_afar(self, slot: int, eyes: Pose) -> bool:
        """Takes a thing for `play`, in place of any other. Returns whether it could be taken."""
        if (thing := self._things.thing_at(slot)) is None:
            return False
        self.release_from_afar(eyes)
        self._scene.update()
        target = Target(thing, self._scene.position(thing), near=False)
        self.take("script", target, Pose(eyes.position), IDENTITY, self._frame.tick_time + TICK)
        return True

    def release_from_afar(self, eyes: Pose) -> None:
        if hold := self.by_holder.get("script"):
            self._frame.eyes = eyes
            hold.follow(Pose(eyes.position), IDENTITY)
            self.release("script", self._frame.tick_time + TICK)

    def update(self, frame: Frame) -> None:
        """Notes how the visitor moves, drops what is gone, and carries what a script holds."""
        before, self._rig = self._rig, frame.rig
        if not self.by_holder:
            return
        step = maths.subtract(frame.rig.position, before.position)
        cosine = maths.multiply(frame.rig.rotation, maths.inverse(before.rotation))[3]
        walked = math.hypot(*step) < _FASTEST_WALK * frame.dt and abs(cosine) > _SNAP_COSINE
        self._walking = maths.scaled(step, 1 / frame.dt) if walked else ZERO
        if not walked:
            self._physics.carrying.jump()
        for who, hold in list(self.by_holder.items()):
            if not self._own.holds(hold.slot):
                self.release(who, frame.time)
        if "script" in self.by_holder:
            self.carry("script", Pose(frame.eyes.position), IDENTITY, frame.time)

    def keep_clear(self, frame: Frame) -> None:
        for hold in self.by_holder.values():
            hold.clearance.follow(hold.pose, frame.eyes.position)

    def _clearance(self, slot: int, pose: Pose) -> Clearance:
        """What stays where it is left may be put into other such things, as parts are."""
        scene, physics = self._scene, self._physics
        falls = slot in physics.loose or slot in physics.debris

        def blocks(other: int) -> bool:
            mark = scene.values["grabbable"][other]
            return falls or not (mark and mark.allowed)

        clearance = Clearance(scene, physics, slot, pose, blocks)
        clearance.follow(pose, pose.position)
        return clearance


def _rounded(position: Vec3) -> Vec3:
    return maths.vec3([round(x, 4) + 0.0 for x in position])  # never -0.0
