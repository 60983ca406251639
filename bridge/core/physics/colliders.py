"""Keeps Rapier's colliders in step with the scene, for the regions that need them.

An entity collides as one simple shape, or as the chunks of its mesh. Building either is a job, a
pair of a slot and a chunk's number. Jobs wait in a backlog, and each tick does a fixed number of
triangles' worth, starting with those at the visitor's feet.
"""

import math

import numpy as np
import rapier3d as rapier

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import Vec3
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics import shapes
from worldbridge.core.physics.bodies import EntityBody, dynamic_body, take_moves
from worldbridge.core.physics.compounds import MOST_PARTS, compounds_among, points_of
from worldbridge.core.physics.frames import split
from worldbridge.core.physics.queries import chunks_in, slots_in
from worldbridge.core.physics.shapes import Floats
from worldbridge.core.physics.space import HELD_GROUPS, WORLD_GROUPS, Space
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import as_slots, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene

_TRIANGLES_A_TICK = 2500
_LEAST_COST = 150
_STRETCH_TOLERANCE = 0.01
_WHOLE = -1
"""Stands for a chunk's number in a job for the whole entity."""
_AROUND = np.array([(-1.0, -1.0, -1.0), (1.0, 2.0, 1.0)])
_UNDERFOOT = np.array([(-0.15, -1.0, -0.15), (0.15, 0.4, 0.15)])
"""Boxes about the visitor's feet. Each reaches deeper than one tick's fall."""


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
        self._listed: tuple[Slots, Slots] | None = None
        """The slots in `bodies`, and those of them that the scene moves. None after a change."""
        self.unbounded: set[int] = set()
        """Slots whose colliders need not lie within what they draw."""
        self.dynamic: set[int] = set()
        """Slots that gravity and impacts can move, whether or not they are in `bodies` yet."""
        self.loose: set[int] = set()
        """Those, and the ones that would be dynamic if they were not `carried`."""
        self.kinematic: set[int] = set()
        """The slots in `bodies` that the scene has moved."""
        self.carried: set[int] = set()
        self.held: set[int] = set()
        """The carried slots that the visitor holds, and their descendants."""
        self.jumped = False
        """Set when those have been put somewhere, and have not moved there."""
        self.launches: dict[int, tuple[Vec3, Vec3]] = {}
        """The velocity and spin with which a body is to start, once it is built."""
        self.started: dict[int, None] = {}
        """The dynamic bodies that have been built, until it is known that they are not buried."""
        self._parts: dict[int, list[int]] = {}
        self.body_of: dict[int, int] = {}
        """The compound body of each slot that is part of one."""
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
        for slot in self.body_of.keys() & listed:
            self.drop(self.body_of[slot])
        for slot in self.launches.keys() & slots[~scene.alive[slots]].tolist():
            del self.launches[slot]
        self.loose.difference_update(listed)
        self.dynamic.difference_update(listed)
        self.unbounded.difference_update(listed)
        for slot, body in zip(listed, scene.values["body"][slots].tolist(), strict=True):
            if body is None or (body.kind != "dynamic" and body.extent is None):
                continue
            driven = scene.values["behaviours"][slot] or scene.values["motion"][slot]
            if body.kind == "dynamic" and not driven:
                self.loose.add(slot)
                if slot not in self.carried:
                    self.dynamic.add(slot)
            elif body.extent is not None:
                self.unbounded.add(slot)
        return bool(scene.tangible[slots].any()), bool(scene.alive[gone].any())

    def drop(self, slot: int) -> bool:
        if (solid := self.bodies.pop(slot, None)) is not None:
            self._space.world.remove_body(solid.handle)
            self._backlog = {job: None for job in self._backlog if job[0] != slot}
            self.changed, self._listed = True, None
            self.kinematic.discard(slot)
        return solid is not None

    def is_solid(self, slot: int) -> bool:
        """Whether the entity needs a body of its own."""
        whole = slot not in self.body_of
        return slot in self._parts or (whole and shapes.is_solid(self._scene, slot))

    def is_compound(self, slot: int) -> bool:
        return slot in self._parts

    def find_compounds(self) -> None:
        before, self._parts = self._parts, compounds_among(self._scene, self.loose)
        if self._parts != before:
            self.body_of = {part: root for root, parts in self._parts.items() for part in parts}
            roots = {r for r in before | self._parts if before.get(r) != self._parts.get(r)}
            for slot in sorted(self.bodies.keys() & {*roots, *self.body_of}):
                self.drop(slot)

    def hold(self, slots: set[int]) -> None:
        changed, self.held = self.held ^ slots, slots
        for slot in self.bodies.keys() & changed:
            for handle in self.bodies[slot].colliders.values():
                if handle is not None:
                    self._space.world.colliders[handle].collision_groups = self._groups(slot)

    def cover(self, regions: Floats) -> None:
        """Asks for the colliders that meet the regions, and lets the others go."""
        scene = self._scene
        near = {*slots_in(scene, regions, scene.placed).tolist(), *self.unbounded}
        near |= {self.body_of[part] for part in near & self.body_of.keys()}
        self._backlog = {job: None for job in self._backlog if job[0] in near}
        for slot in sorted(self.bodies.keys() - near - self.dynamic):
            self.drop(slot)
        for slot in sorted(near - self.dynamic):
            if (solid := self.bodies.get(slot)) is None:
                if self.is_solid(slot):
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
        if self._listed is None:
            following = [slot for slot, solid in self.bodies.items() if not solid.dynamic]
            self._listed = as_slots(list(self.bodies)), as_slots(following)
        scene, (slots, followers) = self._scene, self._listed
        for slot in slots[~scene.shown[slots]].tolist():
            if not shapes.is_solid(scene, slot):
                self.drop(slot)
        for slot, jumped, stretched in take_moves(followers, scene.world, self._matrices).tolist():
            if solid := self.bodies.get(slot):
                if stretched:
                    self._follow_stretch(slot, solid)
                put = self.jumped and slot in self.held
                solid.move(self._space, scene.world[slot], jump=jumped or put)
                self.kinematic.add(slot)
                self.changed = True
        self.jumped = False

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
            parts = self._parts.get(slot, [])[:MOST_PARTS]
            frame = Pose(scene.position(slot), rotation_of(scene.world[slot]))
            hulls = [(part, shapes.hull(points_of(scene, [part], frame))) for part in parts]
            if shapes.is_solid(scene, slot):
                hulls.append(
                    (slot, shapes.whole(scene, slot, solid.body, solid.stretch, solid.kind))
                )
            for index, (part, shape) in enumerate(hulls):
                self._attach(slot, solid, _WHOLE - index, shape.user_data(part), 1 / len(hulls))
            if solid.dynamic and solid.kind == "hull" and shapes.is_solid(scene, slot):
                for index, shape in enumerate(shapes.supports(scene, slot, solid.stretch)):
                    self._attach(slot, solid, _WHOLE - len(hulls) - index, shape.user_data(slot), 0)
            return _LEAST_COST * len(parts) + _TRIANGLES_A_TICK // 4 * (solid.kind == "hull")
        if number == _WHOLE:
            self._cover_chunks(slot, solid, regions)
            return 0
        mesh = shapes.triangles(scene, slot, number, solid.stretch)
        self._attach(slot, solid, number, mesh and mesh.user_data(slot))
        return len(scene.renderables.of(slot).chunks[number].faces)

    def _cover_chunks(self, slot: int, solid: EntityBody, regions: Floats) -> None:
        many = len(self._scene.renderables.of(slot).chunks) != 1
        wanted = chunks_in(self._scene, slot, regions) if many else [0]
        for number in sorted(solid.colliders.keys() - wanted):
            self._detach(solid, number)
        self._backlog |= {(slot, n): None for n in wanted if n not in solid.colliders}

    def _add_body(self, slot: int) -> EntityBody | None:
        scene, dynamic = self._scene, slot in self.dynamic
        if not self.is_solid(slot):
            return None
        body = scene.values["body"][slot] or shapes.SCENERY
        rotation, stretch = split(scene.world[slot])
        launch = self.launches.pop(slot, None)
        if dynamic:
            self.started[slot] = None
        builder = dynamic_body(body, launch) if dynamic else rapier.RigidBody.fixed()
        builder = builder.position(self._space.pose(scene.position(slot), rotation)).user_data(slot)
        kind = shapes.whole_kind(scene, slot, body, stretch)
        self._matrices = grown(self._matrices, scene.count)
        self._matrices[slot], self._listed = scene.world[slot], None
        self.bodies[slot] = EntityBody(
            self._space.world.add_body(builder), body, stretch, kind, dynamic
        )
        return self.bodies[slot]

    def _attach(
        self,
        slot: int,
        solid: EntityBody,
        number: int,
        shape: rapier.ColliderBuilder | None,
        share: float = 1.0,
    ) -> None:
        self._detach(solid, number)
        solid.colliders[number], self.changed = None, True
        if shape is not None:
            shape = solid.with_material(shape, share).collision_groups(self._groups(slot))
            solid.colliders[number] = self._space.world.add_collider(shape, solid.handle)

    def _groups(self, slot: int) -> rapier.InteractionGroups:
        return HELD_GROUPS if slot in self.held else WORLD_GROUPS

    def _detach(self, solid: EntityBody, number: int) -> None:
        if (handle := solid.colliders.pop(number, None)) is not None:
            self._space.world.remove_collider(handle)

    def _follow_stretch(self, slot: int, solid: EntityBody) -> None:
        stretch = split(self._scene.world[slot])[1]
        allowed = _STRETCH_TOLERANCE * np.abs(stretch).max(axis=0)
        if (np.abs(stretch - solid.stretch) > allowed).any():
            solid.stretch = stretch
            self._backlog |= {(slot, number): None for number in solid.colliders}
