"""Steps the rigid bodies, and writes where they went into the scene's local layer.

A large world cannot all be given to Rapier. Space is divided into cells, and colliders are built
only around the cells that hold the visitor or a body. Bodies wait while the colliders of a new
place are built, so that none falls through the ground. Rapier steps only if something changed.
"""

import math
from itertools import product
from typing import cast

import numpy as np
import rapier3d as rapier
from numpy.typing import NDArray

from worldbridge.base.maths import inverse, multiply, scaled, subtract, vec3
from worldbridge.base.vectors import Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics import queries, shapes
from worldbridge.core.physics.carrying import Carrying, DebrisBodies
from worldbridge.core.physics.colliders import Colliders
from worldbridge.core.physics.queries import Hit
from worldbridge.core.physics.space import DEBRIS_GROUPS, Space
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots
from worldbridge.scene_sync.graph.hierarchy import PARENT, Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import POSITION, ROTATION

Cell = tuple[int, ...]
_CELL = 3.0
"""The side of a cell, in metres."""
_NEIGHBOURS = tuple(product((0, -1, 1), repeat=3))
_TICKS_BETWEEN_CELL_UPDATES = 12
_WAKING_DISTANCE = 80.0
_PUSHING_MASS = 10.0
_FALLEN = 1.0
_LOST_DISTANCE = 1000.0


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
        self._cells: set[Cell] = set()
        self._regions = np.zeros((0, 2, 3))
        self._cells_stale, self._ticks_to_update = True, 0
        self._moving: Slots = NO_SLOTS
        self._moved_from = np.zeros((0, 7))
        self._generations = np.zeros(0, np.int32)
        self._body_cells: set[Cell] = set()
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
        self._body_cells.add(_cell_of((x, y, z)))
        self._colliders.changed = True

    def velocity_of(self, slot: int) -> Vec3:
        return self.carrying.motion_of(self.body_of(slot))[0]

    @property
    def moving(self) -> Slots:
        """The bodies that moved in the last tick."""
        return self._moving

    def last_moves(self) -> NDArray[np.float64]:
        """Returns how far each of `moving` went in the last tick."""
        return self._scene.local[self._moving, :3] - self._moved_from[:, :3]

    def tick(self, visitor: Vec3, walking: bool) -> list[int]:
        """Runs one tick, and returns the slots that a body has just begun to touch."""
        colliders = self._colliders
        colliders.changed |= self.space.follow(visitor)
        self.follow_scene()
        self.carrying.follow_debris()
        places = [*map(self._scene.position, self.carrying.in_hand), *([visitor] * walking)]
        self._update_cells(visitor, self._body_cells | set(map(_cell_of, places)))
        self.ground_ready = colliders.build(self._regions, visitor if walking else None)
        self.ready |= not colliders.building
        self.active = colliders.changed or len(self._moving) > 0 or self._step_owed
        if not self.active:
            return []
        colliders.changed, self._step_owed = False, not self.ready
        if not self.ready:
            # The visitor must feel the new colliders, though no body may move yet.
            world = self.space.world
            world.query_pipeline.update(world.rigid_bodies, world.colliders)
            return []
        self.space.world.gravity = rapier.Vec3(*self._scene.info.gravity)
        self.space.world.step()
        self._read_bodies()
        known = self.space.world.colliders
        return [
            slot
            for event in self._contacts.drain_collision_events()
            if event.started
            for pair in [(known.get(event.collider1), known.get(event.collider2))]
            if not any(c is None or c.user_data in self._debris for c in pair)
            for collider in pair
            if collider is not None
            for slot in {collider.user_data, self.body_of(collider.user_data)}
        ]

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

    def interpolate(self, part: float) -> None:
        """Poses the bodies at that fraction of the last tick."""
        scene, slots = self._scene, self._moving
        if not len(slots):
            return
        pose = scene.local[slots]
        start, end = self._moved_from, pose[:, :7]
        start[:, 3:] *= np.copysign(1, (start[:, 3:] * end[:, 3:]).sum(axis=1, keepdims=True))
        # A slot may have been emptied, and even filled again, since the tick.
        kept = scene.generation[slots] == self._generations
        pose[:, :7] = start + (end - start) * part
        scene.write(slots[kept], pose=pose[kept])

    def follow_scene(self) -> None:
        """Takes in the scene's changes. Call it in place of `tick` while a world is arriving."""
        colliders = self._colliders
        self._drop_removed_debris()
        reshaped, lost_collider = colliders.drop_reshaped()
        self._drop_overridden()
        if reshaped:
            self._cells_stale, self._ticks_to_update = True, 0
            self._reset_fallen()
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
            if not self.cast(underside, (0.0, -1.0, 0.0), _LOST_DISTANCE, ignore=slot):
                scene.write(slot, position=start[POSITION], rotation=start[ROTATION])
        scene.update()

    def _drop_removed_debris(self) -> None:
        for slot in self._removed.take().tolist():
            self._put_at.pop(slot, None)
            if slot in self._debris and self._debris[slot][1] != self._scene.generation[slot]:
                self.space.world.remove_body(self._debris.pop(slot)[0])
                self._colliders.changed = True

    def _update_cells(self, visitor: Vec3, cells: set[Cell]) -> None:
        """Asks for colliders around the cells and the bodies, and wakes bodies near the visitor."""
        self._ticks_to_update -= 1
        if cells <= self._cells and not (self._cells_stale and self._ticks_to_update < 0):
            return
        self._cells_stale, self._ticks_to_update = False, _TICKS_BETWEEN_CELL_UPDATES
        scene, colliders = self._scene, self._colliders
        colliders.find_compounds()
        waking = []
        for slot in sorted(colliders.dynamic):
            place = scene.position(slot)
            if slot in colliders.bodies:
                cells.add(_cell_of(place))  # a sleeping body keeps the colliders that it rests on
            elif math.dist(place, visitor) < _WAKING_DISTANCE and colliders.is_solid(slot):
                waking.append(slot)
                cells.add(_cell_of(place))
        cells.update(map(_cell_of, scene.local[list(self._debris), :3].tolist()))
        for x, y, z in cells - self._cells:
            self.ready &= any((x + i, y + j, z + k) in self._cells for i, j, k in _NEIGHBOURS)
        self._cells = cells
        corners = np.array(sorted(cells), float).reshape(-1, 1, 3)
        self._regions = (corners + np.array([[-1], [2]])) * _CELL
        if cells or colliders.bodies:
            colliders.cover(self._regions)
        for slot in waking:
            colliders.want(slot)

    def _read_bodies(self) -> None:
        scene, world = self._scene, self.space.world
        self.interpolate(1.0)
        bodies, rows = world.rigid_bodies, []
        for handle in world.active_bodies():
            if (body := bodies[handle]).is_dynamic:
                rows.append(
                    (body.user_data, *body.translation.to_tuple(), *body.rotation.to_tuple())
                )
        table = np.array(rows, float).reshape(-1, 8)
        near = np.abs(table[:, 1:4]).max(axis=1, initial=0) < _LOST_DISTANCE
        for slot in table[~near, 0].astype(int).tolist():
            self._colliders.drop(slot)
        slots, poses = as_slots(table[near, 0]), table[near, 1:]
        poses[:, :3] += self.space.origin
        self._body_cells = set(map(tuple, (poses[:, :3] // _CELL).astype(int).tolist()))
        for index in np.flatnonzero(scene.links[slots, PARENT] >= 0).tolist():
            parent, pose = scene.world[scene.links[slots[index], PARENT]], poses[index]
            pose[:3] = np.linalg.pinv(parent[:, :3]) @ (pose[:3] - parent[:, 3])
            pose[3:] = multiply(inverse(rotation_of(parent)), pose[3:].tolist())
        self._moving, self._moved_from = slots, scene.local[slots, :7]
        self._generations = scene.generation[slots]
        scene.write(slots, position=poses[:, :3], rotation=poses[:, 3:])
        self._overridden.clear()


def _cell_of(point: Vec3) -> Cell:
    return int(point[0] // _CELL), int(point[1] // _CELL), int(point[2] // _CELL)
