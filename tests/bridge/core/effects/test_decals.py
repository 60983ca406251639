import math

import numpy as np
import pytest
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, run, visit
from tests.support.scenes import scene_of, sync
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.cache.types.material import Material
from worldbridge.core.effects.decals.atlas import atlas, place_of
from worldbridge.core.effects.decals.footprints import fade_of
from worldbridge.core.effects.decals.layer import Group
from worldbridge.core.effects.decals.projector import project, projection_box
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.settings import DecalSettings, EffectSettings
from worldbridge.core.effects.types import Walker
from worldbridge.core.events import PeersChanged
from worldbridge.core.physics.dynamics import Physics
from worldbridge.scene_sync.components.entity import Entity, Peer
from worldbridge.scene_sync.components.motion import Bob

SNOW = structs.replace(FLOOR, surface="snow", size=(400, 0, 400))
UNIT = projection_box((0, 0, 0), 0, (1, 1, 1))


class Field:
    """Effects alone, with walkers who go where they are told."""

    def __init__(self, *entities, **settings):
        keyed = [structs.replace(entity, key=key) for key, entity in enumerate(entities)]
        self.scene, self.publisher = scene_of(*keyed)
        decals = DecalSettings(**{"blob_shadows": False} | settings)
        self.effects = Effects(self.scene, Physics(self.scene), EffectSettings(decals=decals))
        self.time, self.eyes = 0.0, (0, 1.7, 0)

    def tick(self, *walkers, seconds=1 / 60):
        self.time += seconds
        return self.effects.tick(self.time, Pose(self.eyes), walkers)

    def walk(self, start=(0, 0, 0), metres=3, id=None, **state):
        x, y, z = start
        steps = [Walker(id, (x, y, z - 0.1 * i), 0.0, **state) for i in range(10 * metres + 1)]
        return [event for walker in steps for event in self.tick(walker)]

    def count(self, group):
        return len(self.effects.layer.groups[group])

    def points(self):
        batch = self.effects.decals
        return batch.vertices["position"].astype(float) + batch.origin


def area(points):
    a, b, c = points.reshape(-1, 3, 3).transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("triangle", "polygon"),
    [
        ([(0, 0, 0), (0.5, 0, 0), (0, 0, 0.5)], [(0, 0, 0), (0.5, 0, 0), (0, 0, 0.5)]),
        ([(0, 0, 0), (2, 0, 0), (0, 0, 0.5)], [(0, 0, 0), (1, 0, 0), (1, 0, 0.25), (0, 0, 0.5)]),
        ([(2, 0, 0), (3, 0, 0), (2, 0, 1)], []),
    ],
)
def test_the_projectors_worked_cases(triangle, polygon):
    fan = [
        list(polygon[i]) for second in range(1, len(polygon) - 1) for i in (0, second, second + 1)
    ]
    assert project(np.array([triangle], float), UNIT)[:, :3].tolist() == fan


def test_a_frame_with_no_width_gives_nothing():
    assert not len(project(np.eye(3)[None], projection_box((0, 0, 0), 0, (0, 1, 1))))


@pytest.mark.parametrize("seed", range(30))
def test_a_decal_lies_on_its_triangle_and_within_its_frame(seed):
    chance = np.random.default_rng(seed)
    triangle, yaw = chance.normal(size=(1, 3, 3)) * 2, chance.uniform(-4, 4)
    triangle -= triangle.mean(axis=1)
    frame = projection_box((0, 0, 0), yaw, (0.5, 1, 2))
    rows = project(triangle, frame)
    normal = np.cross(*(triangle[0, 1:] - triangle[0, 0]))
    x, _, z, u, _, v = rows.T
    assert 3 <= len(rows) <= 21 and np.abs(rows[:, :3] @ normal).max() < 1e-9
    assert rows[:, 3:].min() >= -1e-12 and rows[:, 3:].max() <= 1 + 1e-12
    assert u == pytest.approx(x * math.cos(yaw) - z * math.sin(yaw) + 0.5)
    assert v == pytest.approx((x * math.sin(yaw) + z * math.cos(yaw) + 2) / 4)
    low, high = frame.bounds()
    assert (rows[:, :3] >= np.subtract(low, 1e-9)).all() and (
        rows[:, :3] <= np.add(high, 1e-9)
    ).all()


@pytest.mark.parametrize(
    ("age", "alpha"), [(0, 127), (1, 127), (3, 127), (4.5, 63), (5.988, 0), (6, 0), (9, 0)]
)
def test_the_fade(age, alpha):
    start, end = fade_of(10)
    assert math.floor(127 * np.clip((end - 10 - age) / (end - start), 0, 1)) == alpha


@pytest.mark.parametrize("far", [0, 10_000])
@pytest.mark.parametrize("surface", ["snow", "sand"])
def test_prints_alternate_and_are_a_feet_long(surface, far):
    field = Field(structs.replace(SNOW, surface=surface, position=(far, 0, far)))
    field.eyes = (far, 1.7, far)
    prints = field.walk((far, 0, far))
    assert [(p.foot, p.surface) for p in prints] == [("left", surface), ("right", surface)] * 2
    assert [p.position[0] - far for p in prints] == pytest.approx([-0.11, 0.11] * 2)
    assert area(field.points()) == pytest.approx(4 * 0.3048 * 0.254, rel=1e-5)
    assert set(map(tuple, field.effects.decals.vertices["colour"])) == {(0, 0, 0, 127)}


def test_the_toe_points_forward_and_a_right_foot_is_mirrored():
    left, top, right, _ = place_of("footprint")
    for foot, u in (("left", left), ("right", right)):
        field = Field(SNOW)
        field.effects.footprints.land(
            Walker(None, (0, 0, 0), 0.0, 2.0), foot, (0, 0, 0), 0, field.eyes
        )
        corner = field.points() @ (1, 0, 1)
        assert corner.min() == pytest.approx(-0.254 - 0.3048)
        assert field.effects.decals.vertices["uv"][corner.argmin()].tolist() == [u, top]


def test_no_picture_reaches_the_edge_of_its_tile():
    alpha = atlas().mips[0].reshape(4, 64, 4, 64, 4)[..., 3]
    assert max(alpha[:, [0, -1]].max(), alpha[..., [0, -1]].max()) <= 2
    assert (alpha.max(axis=(1, 3)) == 255).sum() == 13


@pytest.mark.parametrize(
    ("ground", "how"),
    [
        ([FLOOR], {}),
        ([structs.replace(SNOW, surface="grass")], {}),
        ([SNOW, box((0, 0.05, 0), (9, 0.1, 9))], {"start": (0, 0.1, 0)}),
        ([structs.replace(SNOW, behaviours=(Bob(),))], {}),
        ([structs.replace(SNOW, visible=False)], {}),
        ([SNOW], {"hovering": True}),
        ([SNOW], {"scale": -1.0}),
        ([SNOW], {"carried": (0, 0, -0.1)}),
        ([SNOW], {"start": (46, 0, 0)}),
        ([SNOW], {"start": (0, 1, 0)}),
    ],
)
def test_what_suppresses_a_print(ground, how):
    field = Field(*ground)
    assert field.walk(**how) == [] and field.effects.decals is None


def test_prints_are_made_under_water_just_in_range_and_on_a_parents_surface():
    water = structs.replace(FLOOR, position=(0, 0.2, 0), material=Material(waves=1))
    field = Field(Entity(surface="sand"), structs.replace(FLOOR, parent=0), water)
    assert len(field.walk((45, 0, 0))) == 4
    assert not field.points()[:, 1].any()


def test_turning_prints_off_leaves_the_powder():
    field = Field(SNOW, footprints=False)
    assert field.walk(metres=1) == [] and field.effects.decals is None
    assert sum(emitter is not None for emitter in field.scene.values["emitter"]) == 1


def test_a_crowd_cannot_erase_the_visitors_trail_and_all_expire():
    field = Field(SNOW)
    for id, count in ((None, 70), (7, 600)):
        for step in range(count):
            at = (step / 20, 0, 0)
            field.effects.footprints.land(Walker(id, at, 0.0), "left", at, 0, field.eyes)
    assert (field.count(Group.OWN_PRINTS), field.count(Group.OTHERS_PRINTS)) == (64, 512)
    assert next(iter(field.effects.layer.groups[Group.OWN_PRINTS])).box.centre[0] == 6 / 20
    batch = field.effects.decals
    field.tick(seconds=5.99)
    assert field.effects.decals is batch
    field.tick(seconds=0.02)
    assert field.effects.decals is None


def test_a_decal_follows_a_step_and_its_riser():
    field = Field(FLOOR, box((1, 0.05, 0), (2, 0.2, 2)))
    field.effects.decal("scorch", (0, 0, 0))
    field.tick()
    ground, tread, riser, underside = 1, 0.5, 0.2, 0.5
    assert area(field.points()) == pytest.approx(ground + tread + riser + underside)


def test_a_mark_on_a_wall_goes_when_the_wall_does():
    field = Field(box((0, 0, -2), (4, 4, 1)))
    field.effects.decal("impact", (0, 0, -1.5), (0, 0, 1), 0.5, yaw=1)
    field.tick()
    assert area(field.points()) == pytest.approx(0.25) and np.allclose(field.points()[:, 2], -1.5)
    for z, expected in ((-2.1, -1.6), (-9, None)):
        field.publisher.replace([box((0, 0, z), (4, 4, 1))])
        sync(field.publisher, field.scene)
        field.tick()
        assert np.allclose(field.points()[:, 2], expected) if expected else not field.effects.decals


def test_decals_stay_put_when_the_origin_follows_the_visitor():
    field = Field(SNOW)
    field.walk()
    before, field.eyes = field.points(), (300, 0, 0)
    field.tick()
    assert field.effects.decals.origin == (300, 0, 0)
    assert field.points() == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("budget", [{"max_decals": 4}, {"max_triangles": 12}])
def test_the_oldest_marks_go_first(budget):
    field = Field(FLOOR, **budget)
    for x in range(10, 30):
        field.effects.decal("impact", (x, 0, 5))
        field.tick()
    kept = [decal.box.centre[0] for decal in field.effects.layer.groups[Group.MARKS]]
    assert kept == list(range(30 - len(kept), 30)) and 4 <= len(kept) <= 6


def test_a_blob_shadow_follows_its_walker_and_fades_with_height():
    field, alphas = Field(FLOOR, blob_shadows=True), []
    for height in (0, 1, 1.5 - 1 / 6):
        field.tick(Walker(None, (5, height, 1), 0.0, hovering=True))
        alphas.append(field.effects.decals.vertices["colour"][:, 3].max())
    assert alphas == [100, 100, 50] and field.points().max(axis=0) == pytest.approx((5.42, 0, 1.42))
    field.tick()
    assert field.effects.decals is None


def test_a_blob_shadow_stays_whole_from_tile_to_tile_and_follows_one_that_moves():
    tiles = [structs.replace(FLOOR, position=(x, 0, 0), size=(1, 0, 2)) for x in range(-1, 5)]
    field = Field(*tiles, blob_shadows=True)
    for step in range(61):
        field.tick(Walker(None, (step / 20, 0, 0), 0.0))
        assert area(field.points()) == pytest.approx(0.84**2, abs=1e-4)
    field.scene.write(field.scene.slots[4], position=(3, 0.2, 0))
    field.scene.update()
    for _ in range(2):
        field.tick(Walker(None, (3, 0, 0), 0.0))
    assert field.points()[:, 1] == pytest.approx(0.2)


@pytest.mark.parametrize("wrong", [{"kind": "graffiti"}, {"size": 0}, {"point": (math.nan, 0, 0)}])
def test_a_bad_decal_is_refused(wrong):
    with pytest.raises(WorldbridgeError, match="decal"):
        Field(FLOOR).effects.decal(**{"kind": "ring", "point": (0, 0, 0)} | wrong)


def test_the_visitor_and_other_people_leave_prints_as_they_walk():
    simulation = visit(SNOW)
    for step in range(20):
        simulation.send(PeersChanged([Peer(5, "guest", (3, 1.7, -0.2 * step))]))
        frame_state = run(simulation, 0.1, move=(0, 0, 1))
    assert {event.walker for event in simulation.take_events()} == {None, 5}
    assert frame_state.decals is simulation.effects.decals is not None
