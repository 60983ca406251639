"""Works out what a light impact takes off a subject, and what is left standing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldbridge.base import maths
from worldbridge.base.vectors import Vec3
from worldbridge.core.effects.blood.spatter import Wound
from worldbridge.core.effects.coroutines import Work
from worldbridge.core.effects.fracture import regions
from worldbridge.core.effects.fracture.bonds import Bonds, bonds_of, islands, with_joints
from worldbridge.core.effects.fracture.bores import LEAST_RADIUS, Bore, Ejecta, drill
from worldbridge.core.effects.fracture.cutting import across
from worldbridge.core.effects.fracture.fragment import Fragment
from worldbridge.core.effects.fracture.polygons import Floats, farthest_ahead, planes_of
from worldbridge.core.effects.fracture.precut import Precut
from worldbridge.core.effects.settings import MOST_PIECES, FractureSettings
from worldbridge.core.effects.types import Impact

_BREAKING_SEVERITY = 0.5
_LEAST_STANDING = 0.15
"""The least share of the subject's volume that an island needs in order to stand."""
_GROUND_TOLERANCE = 0.05
"""An island rests on the ground if it comes within this share of the subject's height."""
_WOUNDS_OF_AN_IMPACT = 4


class Damage(NamedTuple):
    """The outcome of an impact, in the subject's space."""

    fragments: list[Fragment]
    falling: list[list[int]]
    """Groups of the fragments, each of which moves as one."""
    standing: Precut | None
    wounds: list[Wound]
    ejecta: Ejecta | None


def damage(
    precut: Precut, impact: Impact, up: Vec3 | None, settings: FractureSettings
) -> Work[Damage]:
    """Applies an impact that is given in the subject's space, with a unit direction.

    `up` is None for a subject that is not fixed, of which nothing stays standing.
    """
    fragments, ejecta, wounds = precut.fragments, None, []
    if impact.kind == "shot" and len(fragments) < MOST_PIECES:
        fragments, ejecta = yield from drill(
            fragments, _bore_of(impact, precut.half_extent), settings
        )
        if ejecta:
            wounds.append(Wound(ejecta.exit, ejecta.direction, ejecta.area, 1.0, "channel"))
    if not fragments:
        return Damage([], [], None, wounds, ejecta)
    bonds = yield from bonds_of(fragments)
    bonds = yield from with_joints(bonds, fragments)
    severities = _severities(
        bonds, impact, precut.half_extent, _struck(fragments, bonds, impact.point)
    )
    yield 800
    broken = severities >= _BREAKING_SEVERITY
    groups = islands(bonds, broken)
    yield 400
    stands = np.zeros(len(fragments), bool)
    if up is not None:
        stands = _standing(fragments, groups, up)
        yield 15 * len(fragments)
    kept = [fragment for fragment, stays in zip(fragments, stands, strict=True) if stays]
    standing = replace(precut, fragments=kept, count=min(len(kept), precut.count)) if kept else None
    wounds += _severances(bonds, severities, broken, stands)
    return Damage(fragments, [g for g in groups if not stands[g[0]]], standing, wounds, ejecta)


def _bore_of(impact: Impact, half_extent: float) -> Bore:
    radius = max(min(0.03 + 0.07 * impact.strength, 0.3 * half_extent), LEAST_RADIUS)
    start = maths.add(impact.point, impact.direction, -2 * radius)
    return Bore(
        start, maths.add(impact.point, impact.direction, 4 * half_extent * impact.strength), radius
    )


def _severities(bonds: Bonds, impact: Impact, half_extent: float, struck: int) -> Floats:
    """Returns how hard the impact strains each bond, from 0 to 1."""
    point, direction = impact.point, impact.direction
    far = 1.3 * half_extent * impact.strength
    sweep = impact.sweep if any(impact.sweep) else maths.scaled(_level(direction), 2 * half_extent)
    match impact.kind:
        case "shot":
            return regions.spread(bonds, point, 0.0, far / 4)
        case "blade":
            a, b = maths.add(point, sweep, -1), maths.add(point, sweep)
            c, d = (maths.add(end, direction, 4 * far) for end in (b, a))
            return np.maximum(
                *(regions.swept_triangle(bonds, a, *half) for half in ((b, c), (c, d)))
            )
        case "slash":
            ends = maths.add(point, sweep, -1), maths.add(point, sweep)
            severities = regions.capsule(bonds, *ends, far / 4, far)
        case "pull":
            severities = regions.directional(bonds, point, direction, far, 2 * far)
        case "blast":
            severities = regions.radial(bonds, point, far, 2 * far)
        case _:
            severities = regions.spread(bonds, point, far / 2, 1.5 * far)
    severities[(bonds.pairs == struck).any(axis=1)] = 1.0
    return severities


def _struck(fragments: list[Fragment], bonds: Bonds, point: Vec3) -> int:
    """Returns the fragment whose cell the point is on. It need not have the nearest centre."""

    def distance(number: int) -> float:
        return farthest_ahead(np.array([point]), planes_of(*fragments[number].cell[:3]), 0.0)

    near = np.argsort(np.linalg.norm(bonds.centres - point, axis=1), kind="stable")[:8]
    return int(min(near, key=distance))


def _level(direction: Vec3) -> Vec3:
    """Returns a horizontal unit vector across the direction."""
    return maths.unit(maths.cross(direction, (0, 1, 0)), across(direction)[0])


def _standing(fragments: list[Fragment], groups: list[list[int]], up: Vec3) -> NDArray[np.bool_]:
    """Returns, for each fragment, whether its island is large and rests on the ground."""
    heights = [fragment.cell.vertices @ up for fragment in fragments]
    lows = np.array([one.min() for one in heights])
    ground = lows.min() + _GROUND_TOLERANCE * (max(one.max() for one in heights) - lows.min())
    volumes = np.array([fragment.volume for fragment in fragments])
    stands = np.zeros(len(fragments), bool)
    for group in groups:
        stands[group] = (
            len(group) > 1
            and lows[group].min() <= ground
            and volumes[group].sum() >= _LEAST_STANDING * volumes.sum()
        )
    return stands


def _severances(
    bonds: Bonds, severities: Floats, broken: NDArray[np.bool_], stands: NDArray[np.bool_]
) -> list[Wound]:
    """Returns wounds at the largest broken bonds, each facing away from what still stands."""
    opened = np.flatnonzero(broken & ~stands[bonds.pairs].all(axis=1))
    largest = opened[np.argsort(-bonds.areas[opened], kind="stable")[:_WOUNDS_OF_AN_IMPACT]]
    return [
        Wound(
            maths.vec3(bonds.centroids[bond]),
            maths.vec3(bonds.normals[bond] * (-1 if stands[bonds.pairs[bond, 1]] else 1)),
            float(bonds.areas[bond]),
            float(severities[bond]),
        )
        for bond in largest
    ]
