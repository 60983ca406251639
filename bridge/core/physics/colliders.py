"""Keeps Rapier's colliders in step with the scene, for the regions that need them.

An entity collides as one simple shape, or as the chunks of its mesh. Building either is a job, a
pair of a slot and a chunk's number. Jobs wait in a backlog, and each tick does a fixed number of
triangles' worth, starting with those at the visitor's feet.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import rapier3d as rapier

from worldbridge.base.maths import inverse, rotate
from worldbridge.base.vectors import Quat, Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics import shapes
from worldbridge.core.physics.queries import chunks_in, slots_in
from worldbridge.core.physics.shapes import Floats
from worldbridge.core.physics.space import WORLD_GROUPS, Space
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.graph.columns import Topic, grown
from worldbridge.scene_sync.graph.scene import Scene, as_slots

_TRIANGLES_A_TICK = 2500
_LEAST_COST = 150
_STRETCH_TOLERANCE = 0.01
_JUMP_DISTANCE = 1.0
"""Whatever moves farther in a tick has jumped, and strikes nothing on the way."""
_WHOLE = -1
"""Stands for a chunk's number in a job for the whole entity."""
_AROUND = np.array([(-1.0, -1.0, -1.0), (1.0, 2.0, 1.0)])
_UNDERFOOT = np.array([(-0.15, -1.0, -0.15), (0.15, 0.4, 0.15)])
"""Boxes about the visitor's feet. Each reaches deeper than one tick's fall."""


@dataclass(slots=True)
class EntityBody:
    """An entity's rigid body in Rapier, with its colliders by chunk."""

    handle: rapier.RigidBodyHandle
    body: Body
    stretch: Floats
    kind: str | None
    dynamic: bool
    colliders: dict[int, rapier.ColliderHandle | None] = field(default_factory=dict)


class Colliders:
    def __init__(self, scene: Scene, space: Space) -> None:
        self._scene, self._space = scene, space
        self._reshaped = scene.track(
            Topic.RENDERABLE, Topic.BODY, Topic.TRIGGERS, Topic.BEHAVIOURS, Topic.MOTION
        )
        self._matrices = np.zeros((0, 3, 4))
        """The world matrix of each slot in `bodies`, as Rapier has it."""
        self._backlog: dict[tuple[int, int], None] = {}
        self.bodies: dict[int, EntityBody] = {}
        self.unbounded: set[int] = set()
        """Slots whose colliders need not lie within what they draw."""
        self.dynamic: set[int] = set()
        """Slots that gravity and impacts can move, whether or not they are in `bodies` yet."""
        self.changed = False
        """Set when a collider comes, goes or moves."""

    @property
    def building(self) -> bool:
        return bool(self._backlog)

    def drop_reshaped(self) -> tuple[bool, bool]:
        """Drops the bodies of entities whose shape has changed.

        Returns whether any of those is tangible, and whether a living one lost its collider.
        """
        if not self._reshaped:
            return False, False
        scene, slots = self._scene, self._reshaped.take()
        listed = slots.tolist()
        gone = [slot for slot in self.bodies.keys() & listed if self.drop(slot)]
        self.dynamic.difference_update(listed)
        self.unbounded.difference_update(listed)
        for slot, body in zip(listed, scene.values["body"][slots].tolist(), strict=True):
            if body is None or (body.kind != "dynamic" and body.extent is None):
                continue
            driven = scene.values["behaviours"][slot] or scene.values["motion"][slot]
            if body.kind == "dynamic" and not driven:
                self.dynamic.add(slot)
            elif body.extent is not None:
                self.unbounded.add(slot)
        return bool(scene.tangible[slots].any()), bool(scene.alive[gone].any())

    def drop(self, slot: int) -> bool:
        if (solid := self.bodies.pop(slot, None)) is not None:
            self._space.world.remove_body(solid.handle)
            self._backlog = {job: None for job in self._backlog if job[0] != slot}
            self.changed = True
        return solid is not None

    def cover(self, regions: Floats) -> None:
        """Asks for the colliders that meet the regions, and lets the others go."""
        scene = self._scene
        near = {*slots_in(scene, regions, scene.placed).tolist(), *self.unbounded}
        self._backlog = {job: None for job in self._backlog if job[0] in near}
        for slot in sorted(self.bodies.keys() - near - self.dynamic):
            self.drop(slot)
        for slot in sorted(near - self.dynamic):
            if (solid := self.bodies.get(slot)) is None:
                if shapes.is_solid(scene, slot):
                    self._backlog[slot, _WHOLE] = None
            elif solid.kind is None and len(scene.renderables.of(slot).chunks) > 1:
                self._cover_chunks(slot, solid, regions)

    def want(self, slot: int) -> None:
        self._backlog[slot, _WHOLE] = None

    def build(self, regions: Floats, feet: Vec3 | None) -> bool:
        """Works on the backlog, nearest the feet first. Returns whether their ground is built."""
        if not self._backlog:
            return True
        budget = _TRIANGLES_A_TICK
        urgent = self._jobs_in(_AROUND + feet) if feet else []
        while self._backlog and budget > 0:
            slot, number = job = urgent.pop() if urgent else next(iter(self._backlog))
            del self._backlog[job]
            waiting = len(self._backlog)
            budget -= _LEAST_COST + self._build(slot, number, regions)
            if feet and len(self._backlog) > waiting:  # a mesh has asked for its chunks
                urgent += self._chunk_jobs(slot, _AROUND + feet)
        if feet is None or not urgent:
            return True
        # Of the dynamic bodies, only those that they may be standing on are waited for.
        under = set(slots_in(self._scene, _UNDERFOOT + feet, self._scene.placed).tolist())
        return not any(
            (slot in under or slot not in self.dynamic)
            and not (slot in self.bodies and number in self.bodies[slot].colliders)
            for slot, number in urgent
        )

    def follow_scene(self) -> None:
        """Moves the colliders of what has moved, and drops those of what was hidden."""
        scene, slots = self._scene, as_slots(list(self.bodies))
        for slot in slots[~scene.shown[slots]].tolist():
            if not shapes.is_solid(scene, slot):
                self.drop(slot)
        for slot in slots[(scene.world[slots] != self._matrices[slots]).any(axis=(1, 2))].tolist():
            if (solid := self.bodies.get(slot)) and not solid.dynamic:
                self._move(slot, solid)

    def _jobs_in(self, region: Floats) -> list[tuple[int, int]]:
        """Returns the waiting jobs that may meet the region. The most urgent is last."""
        scene = self._scene
        slots = {*slots_in(scene, region, scene.placed).tolist(), *self.unbounded}
        middle, jobs = region.mean(axis=0), []
        for slot in sorted(slots):
            if (slot, _WHOLE) in self._backlog:
                jobs.append((slot, _WHOLE))
            elif slot in self.bodies and self.bodies[slot].kind is None:
                jobs += self._chunk_jobs(slot, region)
        return sorted(
            jobs,
            key=lambda job: (
                -math.dist(scene.position(job[0])[::2], middle[::2])
                if job[0] in self.dynamic
                else 1
            ),
        )

    def _chunk_jobs(self, slot: int, region: Floats) -> list[tuple[int, int]]:
        many = len(self._scene.renderables.of(slot).chunks) != 1
        numbers = chunks_in(self._scene, slot, region) if many else [0]
        return [(slot, number) for number in numbers if (slot, number) in self._backlog]

    def _build(self, slot: int, number: int, regions: Floats) -> int:
        """Does one job, and returns its cost in triangles."""
        scene, solid = self._scene, self.bodies.get(slot) or self._add_body(slot)
        if solid is None:
            return 0
        if solid.kind:
            shape = shapes.whole(scene, slot, solid.body, solid.stretch, solid.kind)
            self._attach(slot, solid, number, shape)
            return _TRIANGLES_A_TICK // 4 if solid.kind == "hull" else 0
        if number == _WHOLE:
            self._cover_chunks(slot, solid, regions)
            return 0
        self._attach(slot, solid, number, shapes.triangles(scene, slot, number, solid.stretch))
        return len(scene.renderables.of(slot).chunks[number].faces)

    def _cover_chunks(self, slot: int, solid: EntityBody, regions: Floats) -> None:
        many = len(self._scene.renderables.of(slot).chunks) != 1
        wanted = chunks_in(self._scene, slot, regions) if many else [0]
        for number in sorted(solid.colliders.keys() - wanted):
            self._detach(solid, number)
        self._backlog |= {(slot, n): None for n in wanted if n not in solid.colliders}

    def _add_body(self, slot: int) -> EntityBody | None:
        scene, dynamic = self._scene, slot in self.dynamic
        if not shapes.is_solid(scene, slot):
            return None
        body = scene.values["body"][slot] or shapes.SCENERY
        rotation, stretch = _split(scene.world[slot])
        builder = rapier.RigidBody.dynamic() if dynamic else rapier.RigidBody.fixed()
        builder = (
            builder.position(self._space.pose(scene.position(slot), rotation))
            .gravity_scale(body.gravity_scale)
            .linear_damping(max(body.linear_damping, 0))
            .angular_damping(0.2)
            .user_data(slot)
        )
        kind = shapes.whole_kind(scene, slot, body, stretch)
        self._matrices = grown(self._matrices, scene.count)
        self._matrices[slot] = scene.world[slot]
        self.bodies[slot] = EntityBody(
            self._space.world.add_body(builder), body, stretch, kind, dynamic
        )
        return self.bodies[slot]

    def _attach(
        self, slot: int, solid: EntityBody, number: int, shape: rapier.ColliderBuilder | None
    ) -> None:
        self._detach(solid, number)
        solid.colliders[number], self.changed = None, True
        if shape is None:
            return
        body = solid.body
        shape = shape.friction(max(body.friction, 0)).restitution(min(max(body.restitution, 0), 1))
        shape = shape.collision_groups(WORLD_GROUPS).user_data(slot)
        if solid.dynamic:
            shape = shape.mass(min(max(body.mass, 1e-3), 1e9))
            shape = shape.active_events(rapier.ActiveEvents.COLLISION_EVENTS)
        elif body is shapes.SCENERY:
            # Scenery has no say in how things bounce off it.
            shape = shape.restitution_combine_rule(rapier.CoefficientCombineRule.MAX)
        solid.colliders[number] = self._space.world.add_collider(shape, solid.handle)

    def _detach(self, solid: EntityBody, number: int) -> None:
        if (handle := solid.colliders.pop(number, None)) is not None:
            self._space.world.remove_collider(handle)

    def _move(self, slot: int, solid: EntityBody) -> None:
        matrix, seen = self._scene.world[slot], self._matrices[slot]
        shift = np.abs(matrix - seen).max(axis=0).tolist()
        seen[:], self.changed = matrix, True
        rotation = rotation_of(matrix)
        if any(shift[:3]):
            stretch = _split(matrix)[1]
            allowed = _STRETCH_TOLERANCE * np.abs(stretch).max(axis=0)
            if (np.abs(stretch - solid.stretch) > allowed).any():
                solid.stretch = stretch
                self._backlog |= {(slot, number): None for number in solid.colliders}
        body = self._space.world.rigid_bodies[solid.handle]
        pose = self._space.pose(self._scene.position(slot), rotation)
        if body.is_fixed:
            body.body_type = rapier.RigidBodyType.KINEMATIC_POSITION_BASED
        if shift[3] > _JUMP_DISTANCE:
            body.position = pose
        body.set_next_kinematic_position(pose)


def _split(matrix: Floats) -> tuple[Quat, Floats]:
    """Splits a matrix's linear part into a rotation and a stretch (its scale and shear)."""
    rotation = rotation_of(matrix)
    back = inverse(rotation)
    return rotation, np.array([rotate(back, axis) for axis in matrix[:, :3].T.tolist()]).T
