"""Steps the rigid bodies, and writes where they went into the scene's local layer.

A large world cannot all be given to Rapier. Space is divided into cells, and colliders are built
only around the cells that hold the visitor or a body. Bodies wait while the colliders of a new
place are built, so that none falls through the ground. Rapier steps only if something changed.
"""

from typing import cast

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.maths import scaled, subtract, vec3
from worldbridge.base.vectors import Vec3
from worldbridge.core.physics import queries, shapes
from worldbridge.core.physics.awake import LOST_DISTANCE, AwakeBodies
from worldbridge.core.physics.carrying import Carrying, DebrisBodies
from worldbridge.core.physics.cells import Cells
from worldbridge.core.physics.colliders import Colliders
from worldbridge.core.physics.queries import Hit
from worldbridge.core.physics.sinking import Sinking
from worldbridge.core.physics.space import DEBRIS_GROUPS, Space
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import POSITION, ROTATION

_TICKS_BETWEEN_CELL_UPDATES = 12
_WAKING_DISTANCE = 80.0
_PUSHING_MASS = 10.0
_FALLEN = 1.0


class Physics:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.space = Space()
        self._contacts = rapier.ChannelEventCollector()
        self.space.world.event_handler = cast("rapier.EventHandler", self._contacts)
        self._colliders = Colliders(scene, self.space)
        self._moved, self._overridden = scene.track(Topic.MOVED), scene.track(Topic.LOCAL)
        self._removed = scene.track()
        self._debris: DebrisBodies = {}
        self.debris = self._debris.keys()
        self.loose = self._colliders.loose
        """The slots of the dynamic bodies, including those that are being carried."""
        self.carrying = Carrying(scene, self.space, self._colliders, self._debris)
        self.pushed: set[int] = set()
        """The bodies that the visitor has pushed, until somebody takes them."""
        self._put_at: dict[int, NDArray[np.float64]] = {}
        """Where each body was last put, by a hand, a trigger or a room."""
        self.awake = AwakeBodies(scene, self.space)
        self._sinking = Sinking(scene, self.space, self._colliders)
        self._cells = Cells(self.awake.places)
        self._cells_stale, self._ticks_to_update = True, 0
        self._new_debris: list[Vec3] = []
        """Where pieces have been added since the last step."""
        self._step_owed = False
        self.ready = True
        """False while colliders are being built in a new place. Until then no body falls."""
        self.ground_ready = True
        """False while the colliders right by the visitor are being built."""
        self.active = False
        """Whether anything changed in the last tick. If so, a still visitor checks their ground."""

    @property
    def building(self) -> bool:
        return self._colliders.building

    def is_dynamic(self, slot: int) -> bool:
        return self.body_of(slot) in self._colliders.dynamic

    def body_of(self, slot: int) -> int:
        """Returns the compound body that an entity is part of, or else the entity."""
        return self._colliders.body_of.get(slot, slot)

    def cast(self, origin: Vec3, direction: Vec3, reach: float, ignore: int = -1) -> Hit | None:
        """Returns the first solid thing along a unit direction. It needs no collider."""
        scene, passed = self._scene, {ignore, *self._colliders.held}
        return queries.cast(
            scene,
            origin,
            direction,
            reach,
            among=scene.placed,
            accept=lambda slot: slot not in passed and shapes.is_solid(scene, slot),
        )

    def add_debris(
        self, slot: int, hull: NDArray[np.float32], mass: float, velocity: Vec3, spin: Vec3
    ) -> None:
        x, y, z, *turn = self._scene.local[slot, :7].tolist()
        body = rapier.RigidBody.dynamic().position(self.space.pose((x, y, z), tuple(turn)))
        body = body.linvel(vec3(velocity)).angvel(vec3(spin)).angular_damping(0.8).user_data(slot)
        shape = shapes.hull(hull).mass(max(mass, 1e-3)).friction(0.8).restitution(0.15)
        shape = shape.collision_groups(DEBRIS_GROUPS).user_data(slot)
        self._drop_removed_debris()
        handle = self.space.world.add_body(body, [shape])
        self._debris[slot] = handle, int(self._scene.generation[slot])
        self._new_debris.append((x, y, z))
        self._colliders.changed = True

    def velocity_of(self, slot: int) -> Vec3:
        return self.carrying.motion_of(self.body_of(slot))[0]

    def tick(self, visitor: Vec3, walking: bool) -> list[int]:
        """Runs one tick, and returns the slots that a body has just begun to touch."""
        colliders = self._colliders
        colliders.changed |= self.space.follow(visitor)
        self.follow_scene()
        self.carrying.follow_debris()
        places = [*map(self._scene.position, self.carrying.in_hand), *([visitor] * walking)]
        self._update_cells(visitor, places + self._new_debris)
        self.ground_ready = colliders.build(self._cells.regions, visitor if walking else None)
        self.ready |= not colliders.building
        self.active = colliders.changed or len(self.awake.slots) > 0 or self._step_owed
        if not self.active:
            return []
        colliders.changed, self._step_owed = False, not self.ready
        if not self.ready:
            # The visitor must feel the new colliders, though no body may move yet.
            world = self.space.world
            world.query_pipeline.update(world.rigid_bodies, world.colliders)
            return []
        self.space.world.gravity = rapier.Vec3(*self._scene.info.gravity)
        watched = self._sinking.watch()
        self.space.world.step()
        self._sinking.put_back(watched)
        self._sinking.lift_buried(visitor)
        for slot in self.awake.read():
            colliders.drop(slot)
        self._new_debris.clear()
        self._overridden.clear()
        return self._newly_touched()

    def push(self, slot: int, point: Vec3, velocity: Vec3) -> None:
        """Pushes a dynamic body. A heavy one gains less of the velocity."""
        if (solid := self._colliders.bodies.get(self.body_of(slot))) and solid.dynamic:
            body = self.space.world.rigid_bodies[solid.handle]
            impulse = scaled(velocity, min(body.mass, _PUSHING_MASS))
            body.apply_impulse_at_point(impulse, subtract(point, self.space.origin))
            self.disturb(slot)

    def disturb(self, slot: int) -> None:
        """Makes the next tick step, because a body was pushed from outside."""
        self.pushed.add(self.body_of(slot))
        self._colliders.changed = True

    def follow_scene(self) -> None:
        """Takes in the scene's changes. Call it in place of `tick` while a world is arriving."""
        colliders = self._colliders
        self._drop_removed_debris()
        reshaped, lost_collider = colliders.drop_reshaped()
        self._drop_overridden()
        if reshaped:
            self._cells_stale, self._ticks_to_update = True, 0
            self._reset_fallen()
            # New ground may have appeared just above what is falling.
            colliders.started |= dict.fromkeys(self.awake.slots.tolist())
            self._drop_overridden()
        self.ready &= not lost_collider
        if self._moved.clear():
            self._cells_stale = True
            if colliders.bodies:
                colliders.follow_scene()
        self._overridden.clear()

    def _drop_overridden(self) -> None:
        """A body that was put somewhere from outside starts again there."""
        scene, colliders = self._scene, self._colliders
        if colliders.dynamic:
            for slot in colliders.dynamic.intersection(self._overridden.take().tolist()):
                colliders.drop(slot)
                self._put_at[slot], self._ticks_to_update = scene.local[slot].copy(), 0

    def _reset_fallen(self) -> None:
        """Puts back bodies that fell out of the world, since their ground may just have loaded."""
        scene, slots = self._scene, as_slots(sorted(self._colliders.dynamic))
        starts = scene.served[slots]
        if put := sorted(self._put_at.keys() & self._colliders.dynamic):
            starts[slots.searchsorted(put)] = [self._put_at[slot] for slot in put]
        fallen = scene.local[slots, 1] < starts[:, 1] - _FALLEN
        for slot, start in zip(slots[fallen].tolist(), starts[fallen], strict=True):
            x, _, z = scene.position(slot)
            underside = (x, float(scene.boxes[slot, 0, 1]) + 0.1, z)
            if not self.cast(underside, (0.0, -1.0, 0.0), LOST_DISTANCE, ignore=slot):
                scene.write(slot, position=start[POSITION], rotation=start[ROTATION])
        scene.update()

    def _drop_removed_debris(self) -> None:
        for slot in self._removed.take().tolist():
            self._put_at.pop(slot, None)
            if slot in self._debris and self._debris[slot][1] != self._scene.generation[slot]:
                self.space.world.remove_body(self._debris.pop(slot)[0])
                self._colliders.changed = True

    def _update_cells(self, visitor: Vec3, others: list[Vec3]) -> None:
        """Asks for colliders around the bodies and the other places, and wakes nearby bodies."""
        self._ticks_to_update -= 1
        cells, places = self._cells, np.array(others, float).reshape(-1, 3)
        due = self._cells_stale and self._ticks_to_update < 0
        if not due and cells.hold(places) and cells.hold(self.awake.places):
            return
        self._cells_stale, self._ticks_to_update = False, _TICKS_BETWEEN_CELL_UPDATES
        scene, colliders = self._scene, self._colliders
        colliders.find_compounds()
        unbuilt = as_slots(sorted(colliders.dynamic.difference(colliders.bodies)))
        near = np.linalg.norm(scene.world[unbuilt, :, 3] - visitor, axis=1) < _WAKING_DISTANCE
        waking = [slot for slot in unbuilt[near].tolist() if colliders.is_solid(slot)]
        # A sleeping body keeps the colliders that it rests on.
        bodies = as_slots([*filter(colliders.bodies.__contains__, colliders.dynamic), *waking])
        origins = scene.world.take(bodies, axis=0)[:, :, 3]
        pieces = scene.local[as_slots(list(self._debris)), :3]
        cells = Cells(np.concatenate([places, self.awake.places, origins, pieces]))
        self.ready &= self._cells.adjoin(cells)
        self._cells = cells
        if len(cells.regions) or colliders.bodies:
            colliders.cover(cells.regions)
        for slot in waking:
            colliders.want(slot)

    def _newly_touched(self) -> list[int]:
        known, touched = self.space.world.colliders, []
        for event in self._contacts.drain_collision_events():
            if event.started and (one := known.get(event.collider1)):
                other = known.get(event.collider2)
                if other and self.debris.isdisjoint(pair := (one.user_data, other.user_data)):
                    touched += [slot for part in pair for slot in {part, self.body_of(part)}]
        return touched
