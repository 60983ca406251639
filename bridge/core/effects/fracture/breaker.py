"""Carries out an impact: turns an entity in the scene into flying pieces and a remnant."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.vectors import UP, ZERO, Vec3
from worldbridge.core.effects.blood.bleeding import Bleeding
from worldbridge.core.effects.blood.spatter import Wound
from worldbridge.core.effects.bursts import Bursts
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture.damage import damage
from worldbridge.core.effects.fracture.debris import Debris, Throw
from worldbridge.core.effects.fracture.meshing import Piece
from worldbridge.core.effects.fracture.polygons import Floats
from worldbridge.core.effects.fracture.precut import Precut, PrecutCache, pieces_of
from worldbridge.core.effects.fracture.remnants import Remnants, solid_piece
from worldbridge.core.effects.fracture.transform import SubjectTransform, transform_of
from worldbridge.core.effects.gore import tier_of
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.substances import STONE, SUBSTANCES, Substance, inherited, is_fixed
from worldbridge.core.effects.types import Bodies, Fracture, Impact
from worldbridge.scene_sync.components.physics import Breakable
from worldbridge.scene_sync.graph.scene import Scene

_THROWING_SPEED = 6.0
_GREATEST_BEND = 0.35
"""In radians."""
_WOUNDS_WHEN_WHOLE = 4
_FOR_EVER = 1 << 40
"""The lifetime of shared pieces. Guests' clocks differ, so time must not remove them."""


@dataclass(slots=True)
class SharedBreak:
    """What makes a break the same for all guests, wherever each is showing the entity."""

    world: Floats
    """The entity's world matrix when it was hit."""
    velocity: Vec3
    past: bool
    """It happened before the visitor came, so nothing is thrown, heard or reported."""
    on_piece: Callable[[int, int], None]
    cancelled: bool = False


class Breaker:
    def __init__(
        self,
        scene: Scene,
        bodies: Bodies,
        bursts: Bursts,
        bleeding: Bleeding,
        settings: EffectSettings,
    ) -> None:
        self._scene, self._bodies, self._bursts, self._bleeding = scene, bodies, bursts, bleeding
        self.debris, self.remnants = Debris(scene, bodies), Remnants(scene)
        self.events: list[Fracture] = []
        self._shared = False
        self.configure(settings)

    def configure(self, settings: EffectSettings) -> None:
        self._settings = settings
        self._precuts = PrecutCache(self._scene, settings, shared=self._shared)

    def share(self) -> None:
        """From now on, cuts as every other guest of a shared room does."""
        if not self._shared:
            self._shared = True
            self.configure(self._settings)

    def substance_of(self, slot: int) -> Substance:
        return SUBSTANCES.get(self._breakable(slot).material, STONE)

    def has_geometry(self, slot: int, *, even_hidden: bool = False) -> bool:
        """Whether the entity, or its remnant, has anything solid to break."""
        scene = self._scene
        if self.remnants.of(slot):
            return True
        renderable = scene.renderables.of(slot)
        there = scene.shown[slot] or even_hidden
        if not (there and renderable.solid and renderable.model.triangles):
            return False
        return bool(abs(np.linalg.det(scene.model_matrix(slot)[:, :3])) > 1e-15)

    def prepare(self, slot: int) -> Work[None]:
        """Precuts an entity for a blunt impact, so that one shows sooner."""
        if self._scene.shown[slot] and self.has_geometry(slot):
            precut = yield from self._precut(Impact(slot, UP, UP), transform_of(self._scene, slot))
            yield from precut.pieces()

    def strike(self, impact: Impact, shared: SharedBreak | None = None) -> Work[None]:
        """Breaks the entity that was hit. The impact's direction must be of unit length."""
        scene, slot = self._scene, impact.slot
        world, hidden_too = (shared.world, True) if shared else (None, False)
        if not self.has_geometry(slot, even_hidden=hidden_too):
            return
        generation, substance = scene.generation[slot], self.substance_of(slot)
        name, colour = scene.values["name"][slot], tuple(scene.colour[slot].tolist())
        transform, remnant = transform_of(scene, slot, world), self.remnants.of(slot)
        fixed = is_fixed(scene, slot)
        precut = remnant.precut if remnant else (yield from self._precut(impact, transform))
        if any(precut.bend):
            if scene.generation[slot] == generation and not (shared and shared.cancelled):
                self._bend(slot, precut)
            return
        left, wounds = None, list[Wound]()
        if impact.strength >= 1:
            pieces = yield from precut.pieces()
        else:
            up = transform.direction_to_subject(UP) if fixed else None
            pieces, left, wounds = yield from self._chip(
                precut, _in_subject_space(transform, impact), up
            )
            if not pieces:
                return
        solid = (yield from solid_piece(left)) if left else None
        slots = yield from self.debris.prepare(pieces, name, colour)

        yield math.inf  # what follows has a tick to itself, and shows all at once
        void = scene.generation[slot] != generation or (shared and shared.cancelled)
        if void or not self.has_geometry(slot, even_hidden=hidden_too):
            for unused in slots:
                scene.remove_local(unused)
                yield 150
            return
        transform = transform_of(scene, slot, world)
        throw = self._throw(impact, precut, substance, shared)
        scene.write(slot, visible=False)
        self.remnants.remove(slot)
        remnant_slot = self.remnants.put(slot, left, solid) if left and solid else None
        throw = throw._replace(standing=solid and transform.to_world(solid.centre))
        self.debris.show(slots, pieces, transform)
        volume = sum(piece.volume for piece in pieces)
        material = self._breakable(slot).material
        scene.write(slots, surface=material)  # so that each piece sounds right when it falls
        if shared and shared.past:
            yield from self.debris.throw(slots, pieces, transform, throw)
            return
        self.events.append(Fracture(name, len(pieces), volume, impact.point, material))
        if not substance.bleeds:
            middle = maths.vec3(np.mean([piece.centre for piece in pieces], axis=0))
            self._bursts.dust(transform.to_world(middle), UP, substance.inside, math.cbrt(volume))
        yield 900
        yield from self.debris.throw(slots, pieces, transform, throw)
        if substance.bleeds:
            yield math.inf  # wait for the scene to place the pieces
            if not (shared and shared.cancelled):
                yield from self._bleed(wounds, remnant_slot, slots, pieces, transform)

    def _breakable(self, slot: int) -> Breakable:
        return inherited(self._scene, slot, "breakable") or Breakable()

    def _precut(self, impact: Impact, transform: SubjectTransform) -> Work[Precut]:
        substance, pieces = self.substance_of(impact.slot), self._breakable(impact.slot).pieces
        return self._precuts.of(impact, transform.stretch, substance, pieces)

    def _chip(
        self, precut: Precut, impact: Impact, up: Vec3 | None
    ) -> Work[tuple[list[Piece], Precut | None, list[Wound]]]:
        """Applies a light impact. Returns the freed pieces, what stands, and the wounds."""
        settings = self._settings.fracture
        done = yield from damage(precut, impact, up, settings)
        pieces = yield from pieces_of(done.fragments, done.falling, precut.style)
        if done.ejecta:
            plugs = done.ejecta.pieces
            style = precut.style._replace(soften=settings.ejecta_soften)
            for plug in (yield from pieces_of(plugs, [[i] for i in range(len(plugs))], style)):
                to_go = maths.dot(maths.subtract(done.ejecta.exit, plug.centre), impact.direction)
                pieces.append(plug._replace(centre=maths.add(plug.centre, impact.direction, to_go)))
        return pieces, done.standing, done.wounds

    def _bend(self, slot: int, precut: Precut) -> None:
        """Tilts an entity that bends without breaking, as in a greenstick fracture."""
        lean = maths.about(
            maths.cross(precut.axis, precut.bend), _GREATEST_BEND * math.hypot(*precut.bend)
        )
        self._scene.write(
            slot, rotation=maths.multiply(self._scene.local[slot, 3:7].tolist(), lean)
        )

    def _throw(
        self, impact: Impact, precut: Precut, substance: Substance, shared: SharedBreak | None
    ) -> Throw:
        settings = self._settings
        speed = _THROWING_SPEED * settings.gore.ejection_profile * (0.4 + 0.6 * impact.strength)
        persistence = tier_of(settings).persistence if substance.bleeds else 1.0
        throw = Throw(
            impact,
            speed * (2 if impact.kind in ("blast", "shot") else 1),
            2 * precut.half_extent,
            self._bodies.velocity_of(impact.slot),
            substance.density,
            round(settings.carnage.chunk_lifetime_ticks * persistence),
        )
        if shared is None:
            return throw
        throw = throw._replace(
            carried=shared.velocity, lifetime=_FOR_EVER, on_piece=shared.on_piece
        )
        return throw._replace(speed=0.0, carried=ZERO) if shared.past else throw

    def _bleed(
        self,
        wounds: list[Wound],
        remnant_slot: int | None,
        slots: list[int],
        pieces: Sequence[Piece],
        transform: SubjectTransform,
    ) -> Work[None]:
        """Opens wounds on the remnant or, if nothing stands, on the largest pieces."""
        if remnant_slot is not None:
            for wound in wounds:
                normal = maths.rotate(transform.rotation, wound.normal)
                self._bleeding.open(
                    wound._replace(point=transform.to_world(wound.point), normal=normal),
                    remnant_slot,
                )
                yield 250
            return
        for i in sorted(range(len(slots)), key=lambda i: -pieces[i].volume)[:_WOUNDS_WHEN_WHOLE]:
            outwards = maths.rotate(transform.rotation, maths.unit(pieces[i].centre, UP))
            wound = Wound(self._scene.position(slots[i]), outwards, pieces[i].volume ** (2 / 3))
            self._bleeding.open(wound, slots[i])
            yield 250


def _in_subject_space(transform: SubjectTransform, impact: Impact) -> Impact:
    return structs.replace(
        impact,
        point=transform.to_subject(impact.point),
        direction=transform.direction_to_subject(impact.direction),
        sweep=transform.direction_to_subject(impact.sweep),
    )
