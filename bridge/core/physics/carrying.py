"""Takes bodies out of the solver's hands while somebody moves them, and gives them back.

A carried body is kinematic: it goes where the scene says, and pushes what is in its way. What the
visitor holds is also left out of the queries that they walk by, so it never blocks or lifts them.
"""

from collections.abc import Iterator

import rapier3d as rapier

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.core.physics.colliders import Colliders
from worldbridge.core.physics.compounds import family_of
from worldbridge.core.physics.space import Space
from worldbridge.scene_sync.graph.scene import Scene

DebrisBodies = dict[int, tuple[rapier.RigidBodyHandle, int]]
"""Each piece's body, and the generation of its slot."""


class Carrying:
    def __init__(
        self, scene: Scene, space: Space, colliders: Colliders, debris: DebrisBodies
    ) -> None:
        self._scene, self._space, self._colliders, self._debris = scene, space, colliders, debris
        self.in_hand: dict[int, list[int]] = {}
        """What the visitor holds, each with its descendants."""

    def begin(self, slot: int, *, in_hand: bool) -> None:
        colliders = self._colliders
        colliders.carried.add(slot)
        colliders.launches.pop(slot, None)
        if slot in self._debris and (body := self._body(slot)):
            body.body_type = rapier.RigidBodyType.KINEMATIC_POSITION_BASED
        elif slot in colliders.dynamic:
            colliders.dynamic.remove(slot)
            if colliders.drop(slot):
                colliders.want(slot)
        self._set_in_hand(slot, in_hand)

    def end(self, slot: int, velocity: Vec3 = ZERO, spin: Vec3 = ZERO) -> None:
        """Lets a body go on from where the scene has it. The slot may have been emptied."""
        colliders = self._colliders
        colliders.carried.discard(slot)
        self._set_in_hand(slot, False)
        if slot in self._debris and (body := self._body(slot)):
            body.body_type, body.position = rapier.RigidBodyType.DYNAMIC, self._pose(slot)
            body.linvel, body.angvel = rapier.Vec3(*velocity), rapier.Vec3(*spin)
            body.ccd_enabled = True
            body.wake_up()
        elif slot in colliders.loose and slot not in colliders.dynamic:
            colliders.dynamic.add(slot)
            if colliders.drop(slot):
                colliders.want(slot)
            if any(velocity) or any(spin):
                colliders.launches[slot] = velocity, spin

    def pin(self, slot: int) -> None:
        """Fixes a piece where it is until `end`, since each guest's solver would shift it anew."""
        if slot in self._debris and (body := self._body(slot)):
            body.body_type = rapier.RigidBodyType.FIXED

    def jump(self) -> None:
        """Says that what is held has just been put somewhere, and struck nothing on the way."""
        self._colliders.jumped = True

    def follow_debris(self) -> None:
        for slot in self._colliders.carried & self._debris.keys():
            if body := self._body(slot):
                body.set_next_kinematic_position(self._pose(slot))
                self._colliders.changed = True

    def motion_of(self, slot: int) -> tuple[Vec3, Vec3]:
        """Returns a body's velocity and spin, in world space."""
        if body := self._body(slot):
            return body.linvel.to_tuple(), body.angvel.to_tuple()
        return self._colliders.launches.get(slot, (ZERO, ZERO))

    def touching(self, slot: int) -> Iterator[tuple[int, Vec3]]:
        """Yields each entity that a body touches, with the normal that points towards it."""
        world, body = self._space.world, self._body(slot)
        for own in body.colliders if body else ():
            for pair in world.narrow_phase.contact_pairs_with(own):
                first = pair.collider1 == own
                other = world.colliders.get(pair.collider2 if first else pair.collider1)
                if other is None or not pair.has_any_active_contact:
                    continue
                contacts = (manifold.data for manifold in pair.manifolds)
                normal = max(contacts, key=lambda data: data.num_active_contacts).normal
                yield other.user_data, (normal if first else -normal).to_tuple()

    def _body(self, slot: int) -> rapier.RigidBody | None:
        solid = self._colliders.bodies.get(slot)
        handle = solid.handle if solid else self._debris.get(slot, (None,))[0]
        return None if handle is None else self._space.world.rigid_bodies[handle]

    def _pose(self, slot: int) -> rapier.Isometry3:
        x, y, z, *turn = self._scene.local[slot, :7].tolist()
        return self._space.pose((x, y, z), tuple(turn))

    def _set_in_hand(self, slot: int, in_hand: bool) -> None:
        self._colliders.changed = True
        if in_hand:
            self.in_hand[slot] = family_of(self._scene, slot)
        elif self.in_hand.pop(slot, None) is None:
            return
        self._colliders.hold({part for family in self.in_hand.values() for part in family})
