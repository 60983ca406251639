"""The benchmark scenes, as plain arrays that any engine can build from."""

from dataclasses import dataclass, field

import numpy as np

FOV_DEGREES, EYE_SPACING = 100, 0.063
BOB_METRES, BOB_HERTZ = 0.3, 0.5
JOINTS, JOINT_SPACING, SWAY_RADIANS = 16, 0.11, 0.08
LAMP_RANGE = 14.0


@dataclass
class Shape:
    points: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    uvs: np.ndarray | None = None
    texture: np.ndarray | None = None
    skinned: bool = False
    """It sways on a chain of `JOINTS` joints up its Y axis, once a second."""

    def skin(self):
        """For each vertex, two joints and their weights."""
        along = np.clip(self.points[:, 1] / JOINT_SPACING, 0, JOINTS - 1.001)
        lower = along.astype(int)
        return np.stack([lower, lower + 1], 1), np.stack([1 - along % 1, along % 1], 1)


@dataclass
class Layout:
    """Parents come before their children. The viewer's eyes are at the origin, facing -Z."""

    shapes: list[Shape]
    shape: np.ndarray
    parent: np.ndarray
    position: np.ndarray
    colour: np.ndarray
    moving: np.ndarray
    lamps: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))


def layout(name, count):
    return {"field": field_layout, "town": town_layout}[name](count)


def field_layout(count):
    """Entities over 64 meshes of 320 triangles, uniform in a cube; a tenth of them move."""
    random = np.random.default_rng(1)
    side = 2 * count ** (1 / 3)
    places = random.uniform(-side / 2, side / 2, (count, 3))
    places[np.linalg.norm(places, axis=1) < 1, 2] += 2  # none may swallow the viewer
    return Layout(
        [_lump(random, 2, 0.4) for _ in range(64)],
        random.integers(64, size=count),
        np.full(count, -1),
        places,
        random.uniform(0.1, 1, (count, 3)),
        np.flatnonzero(np.arange(count) % 10 == 0),
    )


def town_layout(count):
    """Houses that carry fittings that carry ornaments, with 64 lamps and 50 characters."""
    random = np.random.default_rng(2)
    houses = (count - 50) // 33
    fittings, ornaments = houses * 8, count - 51 - houses * 9
    shapes = [
        _lump(random, 3, radius, textured=True)
        for radius in [3.0] * 50 + [0.7] * 150 + [0.25] * 298
    ]
    figure = _lump(random, 3, 0.25, textured=True)
    figure.points = figure.points * (1, 3.4, 1) + (0, 0.85, 0)
    figure.skinned = True
    corners = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1)]) * 100.0
    up, halves = np.tile((0.0, 1.0, 0.0), (4, 1)), np.array([(0, 1, 2), (0, 2, 3)])
    ground = Shape(corners, up, halves, corners[:, ::2] / 8, shapes[0].texture)
    across = int(np.ceil(houses**0.5))
    plots = (np.stack(np.divmod(np.arange(houses), across), 1) - across // 2 + 0.5) * 12

    def around(number, radius):
        way = random.normal(size=(number, 3)) * (1, 0.4, 1)
        return way / np.linalg.norm(way, axis=1, keepdims=True) * radius

    def in_streets(number, height):
        along, street = random.uniform(-40, 40, number), random.integers(-3, 4, number) * 12.0
        return np.stack([street + random.uniform(-1, 1, number), np.full(number, height), along], 1)

    groups = (houses, 0, 50), (fittings, 50, 150), (ornaments, 200, 298), (1, 498, 1), (50, 499, 1)
    parents = (
        np.full(houses, -1),
        np.arange(fittings) // 8,
        houses + np.arange(ornaments) % fittings,
        np.full(51, -1),
    )
    places = (
        np.insert(plots, 1, 0.5, axis=1),
        around(fittings, 3.3),
        around(ornaments, 0.85),
        [(0, -1.7, 0)],
        in_streets(50, -1.7),
    )
    return Layout(
        [*shapes, ground, figure],
        np.concatenate([first + np.arange(number) % kinds for number, first, kinds in groups]),
        np.concatenate(parents),
        np.vstack(places),
        np.ones((count, 3)),
        np.zeros(0, int),
        in_streets(64, 1.5),
    )


def _lump(random, subdivisions, radius, *, textured=False):
    import trimesh

    sphere = trimesh.creation.icosphere(subdivisions)
    unit = np.asarray(sphere.vertices)
    swell = np.sin(unit @ random.normal(0, 2, (3, 3)) + random.uniform(0, 6, 3)).mean(axis=1)
    points, faces = unit * radius * (1 + 0.25 * swell[:, None]), np.asarray(sphere.faces)
    a, b, c = points[faces.T]
    normals = np.zeros_like(points)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    shape = Shape(points, normals / np.linalg.norm(normals, axis=1, keepdims=True), faces)
    if textured:
        shape.uvs = unit[:, :2] + unit[:, 2:] / 2
        blocks = random.uniform(90, 255, 3) * random.uniform(0.6, 1, (16, 16, 1))
        shape.texture = blocks.repeat(16, 0).repeat(16, 1).astype(np.uint8)
    return shape
