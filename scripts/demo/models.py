"""The demo's models and textures."""

import io

import numpy as np
from PIL import Image

from scripts.demo.solids import Solid, block, glb, joined, lathed, rings, sheet

SEA_LEVEL = -0.45
PLATEAU = 1.44
GALLERY = 8.0
"""The height of the lighthouse's balcony above its foot."""
BRIDGE_START, BRIDGE_END = -4.0, -11.6

SAND = (0.95, 0.81, 0.57)
SNOW = (0.93, 0.95, 0.99)
ROCK = (0.52, 0.49, 0.46)
STONE = (0.78, 0.72, 0.62)
WOOD = (0.5, 0.34, 0.2)
RED = (0.76, 0.2, 0.16)
CREAM = (0.95, 0.92, 0.85)
IRON = (0.17, 0.18, 0.21)


def _island(random, profile, sides, colour, roughness):
    """`roughness` is how far each ring's points stray, up and down."""
    grid = rings(profile, sides)
    angles = np.arange(sides + 1) * 2 * np.pi / sides
    coast = 1 + 0.06 * np.sin(3 * angles + 1) + 0.035 * np.sin(7 * angles)
    grid[..., ::2] *= coast[:, None]
    noise = random.uniform(-1, 1, grid.shape) * np.array(roughness)[:, None, None]
    noise[:, -1] = noise[:, 0]
    return sheet(grid + noise * (1.6, 1, 1.6), colour)


def sand(random):
    profile = [
        (34, -4.5),
        (19, -1.8),
        (14, -0.95),
        (11.6, -0.5),
        (10.4, -0.22),
        (9, 0),
        (5, 0),
        (0, 0),
    ]
    beach = _island(random, profile, 44, SAND, [0.1, 0.12, 0.1, 0.05, 0.04, 0, 0, 0])
    depth = np.clip(-0.3 - beach.centres[:, 1:2], 0, 1.6) / 1.6
    return Solid(beach.corners, beach.colours * (1 - depth * (0.8, 0.45, 0.2)))


def snow_and_cliffs(random):
    profile = [
        (15, -3.5),
        (12, -0.7),
        (11.3, 0.3),
        (10.9, 1.15),
        (9.8, PLATEAU),
        (5, PLATEAU),
        (0, PLATEAU),
    ]
    land = _island(random, profile, 40, ROCK, [0.3, 0.3, 0.25, 0.1, 0, 0, 0])
    level = land.centres[:, 1] > 1.1
    return land.painted(level, SNOW)[level], land[~level].mottled(random, 0.12)


def mountains(random):
    peaks = []
    ranges = [
        (-175, -120, 36),
        (-120, -165, 56),
        (-62, -200, 44),
        (-8, -215, 66),
        (52, -200, 42),
        (112, -180, 52),
        (175, -120, 30),
        (-210, -30, 24),
    ]
    for x, z, height in ranges:
        slope = [(1.35, -0.1), (0.95, 0.17), (0.66, 0.38), (0.42, 0.6), (0.2, 0.8), (0, 1)]
        peak = _island(random, slope, 11, (0.36, 0.39, 0.48), [0.02, 0.07, 0.07, 0.05, 0.04, 0])
        peak = peak.painted(peak.centres[:, 1] + 0.25 * peak.normals[:, 1] > 0.66, SNOW)
        peaks.append(peak.placed((x, 0, z), (0, random.uniform(0, 360), 0), (height,) * 3))
    return joined(peaks).mottled(random, 0.04)


def rock(random):
    profile = [(0, -0.4), (0.8, -0.3), (1, 0.15), (0.65, 0.62), (0, 0.78)]
    return _island(random, profile, 7, ROCK, [0, 0.08, 0.1, 0.1, 0]).mottled(random, 0.1)


def pine(random):
    tiers = [lathed([(0.17, -0.3), (0.12, 1.2)], 6, (0.35, 0.24, 0.17))]
    for tier in range(4):
        radius, foot = 1.25 - 0.25 * tier, 0.75 + 0.78 * tier
        boughs = lathed(
            [(0, foot + 0.15), (radius, foot), (radius * 0.68, foot + 0.43), (0, foot + 1.35)],
            8,
            (0.13, 0.36, 0.27),
        )
        boughs = boughs.painted(boughs.centres[:, 1] > foot + 0.45, SNOW)
        tiers.append(boughs.placed(degrees=(0, random.uniform(0, 90), 0)))
    return joined(tiers).mottled(random, 0.04)


def palm(random):
    heights = np.linspace(-0.2, 4.4, 17)
    trunk = rings([(0.2 - 0.018 * y + 0.025 * (i % 2), y) for i, y in enumerate(heights)], 6)
    trunk[..., 0] += 0.055 * trunk[..., 1] ** 2
    parts = [sheet(trunk, (0.55, 0.41, 0.27))]
    along = np.linspace(0, 1, 8)[:, None]
    width = 0.4 * np.sin(np.pi * along**0.75) * (1 - 0.3 * (np.arange(8)[:, None] % 2))
    across = np.array([-1, 0, 1])
    for number in range(12):
        lift, length = (1.9, 1.9) if number % 3 == 0 else (1.0, 2.4)
        height = lift * along - 1.6 * along**2 - 0.45 * width * np.abs(across)
        frond = sheet(
            np.stack(np.broadcast_arrays(length * along, height, width * across), -1),
            (0.27, 0.54, 0.22),
        )
        parts.append(frond.placed((1.06, 4.35, 0), (0, number * 30 + random.uniform(-9, 9), 0)))
    return joined(parts).mottled(random, 0.1)


def bridge(random):
    """An arch of stones under a level deck. The world adds the steps that lead up to it."""
    middle, span = (BRIDGE_START + BRIDGE_END) / 2, BRIDGE_START - BRIDGE_END
    stones = []
    for z in np.linspace(BRIDGE_END + 0.2, BRIDGE_START - 0.2, 19):
        foot = -1.3 + 2.35 * np.sqrt(max(1 - ((z - middle) / 2.9) ** 2, 0))
        stones.append(block((2.8, PLATEAU - foot, 0.4), (0, (PLATEAU + foot) / 2, z), STONE))
    for angle in np.linspace(8, 172, 15):
        y, z = -1.3 + 2.32 * np.sin(np.radians(angle)), middle + 2.9 * np.cos(np.radians(angle))
        stones.append(block((3.0, 0.5, 0.56), (0, y, z), (0.8, 0.76, 0.69), (90 - angle, 0, 0)))
    for x in (-1.3, 1.3):
        stones.append(block((0.2, 0.12, span), (x, PLATEAU + 0.86, middle), RED))
        stones.append(block((0.08, 0.08, span), (x, PLATEAU + 0.45, middle), RED))
        for z in np.linspace(BRIDGE_END + 0.15, BRIDGE_START - 0.15, 7):
            stones.append(block((0.16, 1.0, 0.16), (x, PLATEAU + 0.5, z), RED))
    return joined(Solid(s.corners, s.colours * random.uniform(0.93, 1.04)) for s in stones)


def lighthouse(random):
    tower = lathed([(1.9 - 0.085 * y, y) for y in np.linspace(0, GALLERY - 0.5, 6)], 14, CREAM)
    tower = tower.painted(tower.centres[:, 1] // 1.5 % 2 == 1, RED)
    parts = [
        tower,
        lathed([(2.2, -0.3), (2.15, 0.5), (0, 0.5)], 14, STONE).mottled(random, 0.06),
        lathed(
            [(1.25, GALLERY - 0.7), (2.6, GALLERY - 0.15), (2.6, GALLERY), (0, GALLERY)], 14, CREAM
        ),
        lathed([(0.8, GALLERY), (0.8, GALLERY + 1.1), (0, GALLERY + 1.1)], 10, CREAM),
        lathed(
            [(0, GALLERY + 2.3), (1.25, GALLERY + 2.3), (0.12, GALLERY + 3.2), (0, GALLERY + 3.9)],
            10,
            RED,
        ),
    ]
    for y in (GALLERY + 0.5, GALLERY + 1.0):
        parts.append(lathed([(2.46, y), (2.54, y), (2.5, y + 0.07), (2.46, y)], 14, IRON))
    for x, y, z in rings([(2.5, GALLERY + 0.5)], 14)[0, 1:]:
        parts.append(block((0.06, 1.0, 0.06), (x, y, z), IRON))
    for x, y, z in rings([(0.75, GALLERY + 1.7)], 5)[0, 1:]:
        parts.append(block((0.07, 1.2, 0.07), (x, y, z), IRON))
    parts += [block((0.4, 0.7, 0.3), (0, y, 1.75 - 0.085 * y), IRON) for y in (2.25, 5.25)]
    return joined(parts)


def cabin(random):
    """Four metres square, of logs, with a doorway in its +Z wall."""
    parts = [block((4, 0.1, 4), (0, 0, 0), WOOD)]

    def log(length, position, turn=0):
        timber = lathed(
            [(0, -0.5), (0.19, -0.5), (0.19, 0.5), (0, 0.5)],
            6,
            np.multiply(WOOD, random.uniform(0.85, 1.15)),
        )
        parts.append(
            timber.placed(degrees=(0, 0, 90), scale=(1, length, 1)).placed(position, (0, turn, 0))
        )

    for y in np.arange(0.15, 3.9, 0.3):
        length = min(4.6, 4.6 - (y - 2.3) * 2.6)
        log(length, (0, y, -2))
        if y < 2.15:
            log(1.7, (-1.45, y, 2))
            log(1.7, (1.45, y, 2))
        else:
            log(length, (0, y, 2))
        if y < 2.5:
            log(4.6, (-2, y + 0.1, 0), 90)
            log(4.6, (2, y + 0.1, 0), 90)
    for side in (-1, 1):
        parts.append(block((3.4, 0.12, 5.2), (side * 1.33, 3.2, 0), IRON, (0, 0, -side * 37)))
        parts.append(block((3.4, 0.2, 5.1), (side * 1.3, 3.42, 0), SNOW, (0, 0, -side * 37)))
    parts.append(block((0.6, 1.6, 0.6), (1.2, 3.9, -0.8), ROCK))
    return joined(parts)


def vase(_):
    profile = [
        (0, 0),
        (0.13, 0),
        (0.22, 0.16),
        (0.27, 0.34),
        (0.265, 0.42),
        (0.2, 0.55),
        (0.1, 0.65),
        (0.14, 0.76),
        (0, 0.74),
    ]
    clay = lathed(profile, 12, (0.78, 0.42, 0.25))
    return clay.painted(np.abs(clay.centres[:, 1] - 0.38) < 0.04, (0.1, 0.4, 0.48))


def boat(_):
    hull = lathed([(0, -0.3), (0.7, -0.2), (1, 0.35), (0.88, 0.35), (0.8, 0.15), (0, 0.15)], 8, RED)
    hull = hull.painted(hull.normals[:, 1] > 0.1, CREAM).placed(scale=(0.75, 1, 1.9))
    corners = [
        [(0, 0.7, -0.25), (0.45, 0.7, 1.6), (0, 3.7, -0.25)],
        [(0, 0.5, -1.8), (0.3, 0.7, -0.4), (0, 3.2, -0.35)],
    ]
    sails = Solid(np.array(corners), np.array([CREAM, CREAM]))
    return hull + sails + block((0.07, 3.7, 0.07), (0, 2, -0.3), WOOD)


def planks(random):
    """A crate's side: boards, a frame and a brace."""
    v, u = np.mgrid[0:1:256j, 0:1:256j]
    edge = np.minimum(np.minimum(u, 1 - u), np.minimum(v, 1 - v))
    inset = np.minimum(edge - 0.12, np.abs(u - v) / 1.4 - 0.06)
    board = (v * 5).astype(int)
    grain = np.sin(v * 230 + 2.5 * np.sin(u * 7 + board * 5)) * 0.03
    boards = (random.uniform(0.76, 0.9, 6)[board] + grain) * np.clip(
        np.abs(v * 5 - np.round(v * 5)) * 16 + 0.4, 0, 1
    )
    shade = np.where(inset < 0, 1 + grain / 2, boards * np.clip(0.5 + inset * 20, 0, 1))
    file = io.BytesIO()
    Image.fromarray((shade[..., None] * (196, 148, 92)).astype(np.uint8)).save(
        file, "PNG", optimize=True
    )
    return file.getvalue()


def assets():
    """Every file, by name. Each has its own seed, so that changing one leaves the rest alone."""
    files = {"crate.png": planks(np.random.default_rng(1))}
    for make in (sand, mountains, rock, pine, palm, bridge, lighthouse, cabin, vase, boat):
        solid = make(np.random.default_rng(list(make.__name__.encode())))
        files[f"{make.__name__}.glb"] = glb(solid, double_sided=make in (palm, boat))
    snow, cliffs = snow_and_cliffs(np.random.default_rng(2))
    return files | {"snow.glb": glb(snow), "cliffs.glb": glb(cliffs)}
