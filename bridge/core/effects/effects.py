"""The effects of one world, behind the one class that the rest of the simulation uses."""

import math
from collections import deque
from collections.abc import Sequence

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP, Vec3
from worldbridge.cache.types.material import Rgb
from worldbridge.core.effects.blood.bleeding import Bleeding
from worldbridge.core.effects.blood.spatter import Wound
from worldbridge.core.effects.bursts import Bursts
from worldbridge.core.effects.decals import marks
from worldbridge.core.effects.decals.footprints import Footprints
from worldbridge.core.effects.decals.layer import Decal, Decals
from worldbridge.core.effects.decals.shadows import BlobShadows
from worldbridge.core.effects.feedback import Feedback
from worldbridge.core.effects.fracture.breaker import Breaker
from worldbridge.core.effects.fracture.scheduler import FractureScheduler
from worldbridge.core.effects.gore import tier_of
from worldbridge.core.effects.seeded_random import random_at
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.substances import inherited, is_liquid, material_of
from worldbridge.core.effects.types import Bodies, EffectEvent, Impact, Noise, Walker
from worldbridge.core.effects.warmup import warm_up_decals, warm_up_fracture
from worldbridge.core.physics.compounds import family_of
from worldbridge.core.ticks import TICKS_A_SECOND
from worldbridge.scene_sync.graph.frame import DecalBatch
from worldbridge.scene_sync.graph.scene import Scene

LEAST_TO_BREAK = 0.1
_MOST_NOISES = 64
_FELT_WITHIN = 12.0
_SPLASHED_WITHIN = 2.0
_FLESH_WOUND = 0.02
"""The area, in m², of the wound that an impact opens in flesh."""


class Effects:
    def __init__(self, scene: Scene, bodies: Bodies, settings: EffectSettings) -> None:
        self._scene, self._settings = scene, settings
        self.feedback = Feedback(settings)
        self.layer = Decals(scene, settings.decals)
        self._bursts = Bursts(scene, settings)
        self.noises: deque[Noise] = deque(maxlen=_MOST_NOISES)
        """What has been heard, until somebody takes it."""
        self.footprints = Footprints(scene, self.layer, self._bursts, self.noises)
        self._shadows = BlobShadows(self.layer)
        self._bleeding = Bleeding(scene, self.layer, self._bursts, settings)
        self.breaker = Breaker(scene, bodies, self._bursts, self._bleeding, settings)
        self.scheduler = FractureScheduler(scene, self.breaker)
        self._time, self._eyes = 0.0, Pose()

    def configure(self, settings: EffectSettings) -> None:
        self._settings = self.feedback.settings = self._bursts.settings = settings
        self.layer.settings = settings.decals
        self._bleeding.configure(settings)
        self.breaker.configure(settings)

    def warm_up(self) -> None:
        """Prepares for a live display: kernels load now, and nearby things will be precut.

        Without this, kernels load when first used, and every run takes the same ticks.
        """
        warm_up_decals()
        warm_up_fracture()
        self.scheduler.looks_ahead = True

    @property
    def decals(self) -> DecalBatch | None:
        return self.layer.batch

    @property
    def busy(self) -> bool:
        """Whether something has been struck and has yet to break."""
        return self.scheduler.busy

    def tick(self, time: float, eyes: Pose, walkers: Sequence[Walker]) -> list[EffectEvent]:
        self._time, self._eyes = time, eyes
        self.scheduler.tick(eyes.position)
        events: list[EffectEvent] = [*self.breaker.events]
        for broken in self.breaker.events:
            size = min(0.4 + 2 * math.cbrt(broken.volume), 1.0)
            self.noises.append(Noise("break", broken.material, broken.position, size))
        self.breaker.events.clear()
        self.breaker.debris.tick(self._settings.fracture.max_debris)
        self.breaker.remnants.tick()
        self._bleeding.tick(time)
        self.layer.tick(time, eyes.position)
        events += self.footprints.tick(time, eyes.position, walkers)
        self._shadows.tick(eyes.position, walkers)
        self._bursts.tick(time, eyes)
        self.feedback.tick()
        return events

    def can_break(self, slot: int, *, as_authored: bool = False) -> bool:
        scene, owner = self._scene, self.breaker.remnants.owner_of(slot)
        if owner != slot or inherited(scene, slot, "breakable"):
            return True
        anything = self._settings.fracture.break_anything and not as_authored
        return anything and bool(scene.key[slot] >= 0) and not is_liquid(scene, slot)

    def strike(self, impact: Impact, *, forced: bool = False) -> None:
        """Marks what is hit, and breaks it if it may be broken or is `forced` to."""
        impact, breaks = self.judge(impact, breakable=forced or self.can_break(impact.slot))
        self.show_hit(impact, breaks)
        if breaks:
            # Children are hidden with their parent, so they break first.
            for slot in reversed(family_of(self._scene, impact.slot)[1:]):
                if self._scene.renderable[slot] and self._scene.key[slot] >= 0:
                    self.scheduler.add(structs.replace(impact, slot=slot, strength=1.0))
            self.scheduler.add(impact)
        else:
            self.mark_hit(impact)

    def judge(self, impact: Impact, *, breakable: bool) -> tuple[Impact, bool]:
        """Returns the impact with unit vectors and on a remnant's owner, and whether it breaks."""
        if not all(map(math.isfinite, (*impact.point, *impact.sweep, impact.strength))):
            raise WorldbridgeError("an impact needs a finite place and strength")
        direction = maths.unit(impact.direction, (0.0, -1.0, 0.0))
        impact = structs.replace(
            impact,
            slot=self.breaker.remnants.owner_of(impact.slot),
            direction=direction,
            normal=maths.unit(impact.normal or maths.scaled(direction, -1), UP),
            strength=min(max(impact.strength, 0.0), 1.0),
        )
        bleeds = self.breaker.substance_of(impact.slot).bleeds
        if bleeds and impact.strength < 1 and not tier_of(self._settings).dismemberment:
            breakable = False
        return impact, breakable and impact.strength >= LEAST_TO_BREAK

    def decal(
        self,
        kind: str,
        point: Vec3,
        normal: Vec3 = UP,
        size: float | None = None,
        colour: Rgb | None = None,
        yaw: float = 0.0,
        age: float = 0.0,
    ) -> Decal | None:
        """Marks whatever fixed surface is at the point. `colour` is linear; `age`, in seconds."""
        found, tier = marks.kind_named(kind), tier_of(self._settings)
        colour = colour or found.colour
        seconds = self._settings.carnage.stain_lifetime_ticks / TICKS_A_SECOND
        if colour is None:
            if not self._settings.gore.blood_decals:
                return None
            colour, seconds = tier.colour, seconds * tier.persistence
        if age > seconds:
            return None
        fade = marks.fade_times(self._time - age, seconds)
        size = found.size if size is None else size
        self.layer.queue(decal := marks.mark(found, point, normal, yaw, size, colour, fade))
        return decal

    def show_hit(self, impact: Impact, breaks: bool) -> None:
        """Starts an impact's immediate effects: its noise, haptics, and a wound or dust."""
        point, normal, strength = impact.point, impact.normal or UP, impact.strength
        self.noises.append(Noise("blow", material_of(self._scene, impact.slot), point, strength))
        substance, tier = self.breaker.substance_of(impact.slot), tier_of(self._settings)
        distance = math.dist(point, self._eyes.position)
        if impact.hand or distance <= _FELT_WITHIN:
            self.feedback.feel(
                strength if breaks or substance.bleeds else strength / 3, impact.hand
            )
        if substance.bleeds:
            self._bleeding.open(Wound(point, normal, _FLESH_WOUND, strength), impact.slot)
            if tier.screen_blood and distance <= _SPLASHED_WITHIN and not self.feedback.in_headset:
                self._bursts.splash_view(_angle_at(point), tier.colour)
            return
        self._bursts.chips(point, normal, substance.inside, strength)
        self._bursts.dust(point, normal, substance.inside, 0.1 + 0.1 * strength)
        if substance.sparks:
            self._bursts.flash(point, normal)

    def mark_hit(self, impact: Impact, age: float = 0.0) -> Decal | None:
        """Leaves the mark of an impact that breaks nothing."""
        if self.breaker.substance_of(impact.slot).bleeds:
            return None
        point, size = impact.point, 0.12 + 0.2 * impact.strength
        return self.decal("impact", point, impact.normal or UP, size, yaw=_angle_at(point), age=age)


def _angle_at(point: Vec3) -> float:
    return random_at(point, "hit").random() * math.tau
