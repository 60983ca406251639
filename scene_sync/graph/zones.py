"""What depends on the zones that the viewer is in: the environment, and which entities draw."""

import math
from typing import Any

import numpy as np
from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.scene_sync.components.environment import Environment, Fog, Zone
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.columns import NO_SLOTS, as_slots, grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.graph.volumes import measure

# For each volume, the axes in which it is round.
_ROUND_AXES = {"box": (0, 0, 0), "ellipsoid": (1, 1, 1), "cylinder": (1, 0, 1)}
_PARTS = ("sky", "ambient", "fog", "reverb", "bloom", "tone_map", "exposure", "flight")
_BLINDING_DENSITY = 30.0
"""Fog that hides what is 10 cm away."""


class Zones:
    """Follows the viewer through zones. It rests until a zone changes or an edge is in reach."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._zone_changes = scene.track(Topic.ZONE)
        self._moves = scene.track(Topic.MOVED)
        self._rule_changes = scene.track(Topic.ONLY_IN_ZONES)
        self._is_zone = np.zeros(0, np.bool_)
        self._zones, self._round_axes = NO_SLOTS, np.zeros((0, 3), np.bool_)
        self._rules: dict[tuple[int, ...], int] = {}
        """Each distinct `only_in_zones`, numbered from 1."""
        self._rule_of = np.zeros(0, np.int32)
        self._existing: frozenset[int] = frozenset()
        self._inside: frozenset[int] = frozenset()
        self._outside: Environment | None = None
        self._eyes: Vec3 = (0.0, 0.0, 0.0)
        self._to_nearest_edge = math.inf

    def update(self, eyes: Vec3) -> None:
        """Applies the zones around the eyes. Call it after `Scene.update`, which it keeps valid."""
        scene, before = self._scene, (self._inside, self._existing)
        if (
            self._zones_changed()
            or scene.info.environment is not self._outside
            or math.dist(eyes, self._eyes) > self._to_nearest_edge
        ):
            self._eyes, self._outside = eyes, scene.info.environment
            around = self._around(eyes)
            self._inside = frozenset(scene.key[around].tolist())
            environment = self._environment(around[scene.shown[around]])
            if environment != scene.environment:
                scene.environment = environment
        ruled = self._read_rules() if self._rule_changes else NO_SLOTS
        if (self._inside, self._existing) != before:
            self._mask(np.union1d(ruled, np.flatnonzero(self._rule_of)).astype(np.int32))
        elif len(ruled):
            self._mask(ruled)

    def _zones_changed(self) -> bool:
        changed = False
        if self._zone_changes:
            slots = self._zone_changes.take()
            self._is_zone = grown(self._is_zone, self._scene.count)
            now = self._scene.values["zone"][slots].astype(bool)
            if changed := bool(now.any() or self._is_zone[slots].any()):
                self._is_zone[slots] = now
                self._zones = np.flatnonzero(self._is_zone).astype(np.int32)
                zones = self._scene.values["zone"][self._zones]
                self._round_axes = np.array([_ROUND_AXES[zone.volume] for zone in zones], np.bool_)
                self._existing = frozenset(self._scene.key[self._zones].tolist())
        if self._moves and len(self._zones):
            self._is_zone = grown(self._is_zone, self._scene.count)
            return bool(self._is_zone[self._moves.take()].any()) or changed
        self._moves.clear()
        return changed

    def _around(self, eyes: Vec3) -> Slots:
        """Returns the zones that hold the point, largest first. Notes how near any edge is."""
        scene = self._scene
        if not len(slots := self._zones):
            self._to_nearest_edge = math.inf
            return slots
        reach, boxes, self._to_nearest_edge = measure(scene, slots, self._round_axes, eyes)
        room = boxes[:, 3] * boxes[:, 4] * boxes[:, 5]  # Overte ranks zones so, whatever the shape
        order = np.lexsort((scene.key[slots], -room))
        return as_slots(slots[order[reach[order] <= 1]])

    def _environment(self, slots: Slots) -> Environment:
        scene = self._scene
        parts: dict[str, Any] = {}
        for slot in slots.tolist():
            zone: Zone = scene.values["zone"][slot]
            parts |= {n: v for n in _PARTS if (v := getattr(zone, n))}
            if zone.sun:
                direction = maths.unit((scene.world[slot, :, :3] @ zone.sun.direction).tolist())
                parts["sun"] = structs.replace(zone.sun, direction=direction)
            images = {"sky": zone.sky, "ambient": zone.ambient}
            if turning := {name: part for name, part in images.items() if part and part.texture}:
                x, _, z, _ = scene.world[slot].T.tolist()
                turn = maths.from_axes(x, z)
                for name, part in turning.items():
                    parts[name] = structs.replace(
                        part, rotation=maths.multiply(turn, part.rotation)
                    )
            if zone.fog and zone.fog.height_falloff:
                parts["fog"] = self._fog_at_zone(zone.fog, slot)
        return structs.replace(scene.info.environment, **parts)

    def _fog_at_zone(self, fog: Fog, slot: int) -> Fog:
        """Returns the fog, moved to its zone's height if it blinds both there and at the spawn.

        An export is moved to the origin, but keeps the altitudes that its haze had in its domain.
        """
        scene, spawn = self._scene, self._scene.info.spawn
        middle = float(scene.world[slot, 1, 3])
        heights = (middle, spawn.position[1]) if spawn else (middle,)
        thickening = min(fog.height_falloff * (fog.base_height - height) for height in heights)
        if fog.density <= 0 or thickening < math.log(_BLINDING_DENSITY / fog.density):
            return fog
        scene.warnings.append(
            f"{scene.values['name'][slot] or 'a zone'}: its haze is set for another altitude "
            "and would hide everything, so it was moved to the zone"
        )
        return structs.replace(fog, base_height=middle)

    def _read_rules(self) -> Slots:
        """Returns the entities that have a rule, or have just lost one."""
        slots = self._rule_changes.take()
        self._rule_of = grown(self._rule_of, self._scene.count)
        rules = self._scene.values["only_in_zones"][slots]
        relevant = rules.astype(bool) | (self._rule_of[slots] > 0)
        self._rule_of[slots[relevant]] = [
            self._rules.setdefault(rule, len(self._rules) + 1) if rule else 0
            for rule in rules[relevant]
        ]
        return as_slots(slots[relevant])

    def _mask(self, slots: Slots) -> None:
        scene = self._scene
        # Real worlds name zones that they lack, and would lose whole buildings to them.
        hiding = (
            self._inside.isdisjoint(rule) and not self._existing.isdisjoint(rule)
            for rule in self._rules
        )
        hides = np.array([False, *hiding])
        flipped = slots[(scene.masked[slots] != hides[self._rule_of[slots]]) & scene.alive[slots]]
        scene.write(flipped, masked=~scene.masked[flipped])
        scene.update()
