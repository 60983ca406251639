import json
import math
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import trimesh
from msgspec import structs

from tests.bridge.core.visits import FLOOR, box, run, visit
from tests.support.scenes import sync
from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.kernels import KERNELS
from worldbridge.core.effects import warmup
from worldbridge.core.effects.decals.layer import Group
from worldbridge.core.effects.settings import (
    CarnageSettings,
    EffectSettings,
    FractureSettings,
    GoreSettings,
)
from worldbridge.core.effects.substances import SUBSTANCES
from worldbridge.core.effects.types import Impact
from worldbridge.core.physics import queries
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.physics import Body, Breakable
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.source.sharing import ImpactKind

AHEAD = (0.0, 0.0, -1.0)
WALL = box((0, 1.5, -3), (4, 3, 0.4), name="wall", breakable=Breakable("stone", 40))


def crate(material="stone", pieces=None, **fields):
    return box((0, 0.5, -3), name="crate", breakable=Breakable(material, pieces), **fields)


def smash(simulation, point=(0, 0.5, -2.5), slot=None, **impact):
    """The fractures that follow from one impact, by default on the entity after the floor."""
    simulation.strike(
        Impact(simulation.scene.slots[1] if slot is None else slot, point, AHEAD, **impact)
    )
    run(simulation)
    while simulation.effects.busy:
        run(simulation)
    return [event for event in simulation.take_events() if hasattr(event, "pieces")]


def of_kind(simulation, kind):
    return np.flatnonzero((simulation.scene.values["kind"] == kind) & simulation.scene.shown)


def first_hit(simulation, x, y):
    return queries.cast(simulation.scene, (x, y, 0), AHEAD, 9)


@pytest.mark.parametrize("material", [*SUBSTANCES, "cheese"])
def test_a_full_strike_gives_the_authors_count_and_all_the_volume(material):
    simulation = visit(FLOOR, crate(material, 9))
    (event,) = smash(simulation)
    assert (event.entity, event.pieces, event.volume) == ("crate", 9, pytest.approx(1))
    assert (
        len(of_kind(simulation, "debris")) == 9
        and not simulation.scene.shown[simulation.scene.slots[1]]
    )
    assert smash(simulation) == []


@pytest.mark.parametrize(
    ("shape", "pieces"),
    [("box", 1), ("box", 2), ("box", 250), ("torus", 5), ("torus", 60), ("quad", 12)],
)
def test_the_authors_count_outranks_the_limits_and_the_cells(shape, pieces):
    thing = structs.replace(crate(pieces=pieces), geometry=Shape(shape, ratio=0.3))
    assert [event.pieces for event in smash(visit(FLOOR, thing))] == [pieces]


@pytest.mark.parametrize("kind", get_args(ImpactKind))
def test_every_kind_of_impact_breaks_all_at_full_strength(kind):
    (event,) = smash(visit(FLOOR, crate("bone", 11)), kind=kind)
    assert (event.pieces, event.volume) == (11, pytest.approx(1))


def test_without_an_authors_count_size_or_energy_decides():
    assert smash(visit(FLOOR, crate()))[0].pieces == 14
    small = crate("bone", size=(0.1, 0.1, 0.1))
    assert smash(visit(FLOOR, small), energy=500, strain_rate=1000)[0].pieces == 32


@pytest.mark.parametrize("far", [0, 10_000])
def test_pieces_start_where_the_thing_was_and_come_to_rest_on_the_floor(far):
    floor = structs.replace(FLOOR, position=(far, 0, 0))
    turned = maths.from_euler_degrees((20, 170, 40))
    parent = Entity(position=(far, 2, -4), rotation=maths.from_yaw_pitch(2), scale=(-1, 1.5, 0.5))
    thing = structs.replace(crate(), position=(0, 0, 0), rotation=turned, parent=2)
    simulation = visit(floor, thing, parent, at=(far, 1.7, 0))
    scene, slot = simulation.scene, simulation.scene.slots[1]
    inverse = np.linalg.inv(np.vstack([scene.model_matrix(slot), (0, 0, 0, 1)]))[:3]
    simulation.strike(Impact(slot, (far, 2, -3.5), AHEAD))
    while not len(pieces := of_kind(simulation, "debris")):
        assert scene.shown[slot]
        run(simulation)
    assert len(pieces) == simulation.take_events()[0].pieces and not scene.shown[slot]
    for piece in pieces:
        matrix = inverse @ np.vstack([scene.model_matrix(piece), (0, 0, 0, 1)])
        model = scene.renderables.of(piece).model
        points = np.concatenate([mesh.positions for mesh in model.meshes])
        assert np.abs(points @ matrix[:, :3].T + matrix[:, 3]).max() < 0.51
    run(simulation, 4)
    heights = scene.world[pieces, 1, 3]
    assert heights.min() > 0 and heights.max() < 0.6


def test_pieces_are_removed_when_their_time_is_up_or_there_are_too_many():
    simulation = visit(FLOOR, crate(pieces=20))
    limits = FractureSettings(max_debris=8), CarnageSettings(chunk_lifetime_ticks=120)
    simulation.effects.configure(EffectSettings(fracture=limits[0], carnage=limits[1]))
    smash(simulation)
    run(simulation, 1)
    assert len(of_kind(simulation, "debris")) == 8
    run(simulation, 2)
    assert not {"debris", "burst"} & set(simulation.scene.values["kind"])


@pytest.mark.parametrize("kind", ["blunt", "slash", "blast", "pull", "crush"])
def test_a_light_impact_takes_off_the_part_that_was_hit_and_the_rest_stands(kind):
    simulation = visit(FLOOR, structs.replace(WALL, breakable=Breakable("clay", 40)))
    (first,) = smash(simulation, (1.5, 2.6, -2.8), strength=0.3, kind=kind, sweep=(0.2, 0, 0))
    assert 0 < first.volume < 4.8 / 2
    (remnants,) = of_kind(simulation, "remains")
    assert first_hit(simulation, -1.5, 0.5).slot == remnants
    assert first_hit(simulation, -1.5, 0.5).point[2] == pytest.approx(-2.8)
    behind = first_hit(simulation, 1.5, 2.6)
    assert behind is None or behind.point[2] < -2.81
    (rest,) = smash(simulation, slot=remnants)
    assert (rest.entity, first.volume + rest.volume) == ("wall", pytest.approx(4.8))
    assert not len(of_kind(simulation, "remains"))


def test_what_stands_stops_the_visitor():
    simulation = visit(FLOOR, WALL)
    smash(simulation, (1.8, 2.8, -2.8), strength=0.2)
    run(simulation, 3, move=(0, 0, 1))
    assert -2.8 < simulation.eyes.position[2] < -2


def test_a_blade_takes_off_the_top_of_a_pillar_in_one_piece():
    simulation = visit(FLOOR, structs.replace(WALL, size=(0.5, 3, 0.5)))
    (event,) = smash(simulation, (0, 1.5, -2.7), strength=0.8, kind="blade")
    assert event.volume == pytest.approx(0.75 / 2, rel=0.2) and event.pieces <= 3
    assert first_hit(simulation, 0, 1) and not first_hit(simulation, 0, 2)


def test_a_shot_leaves_a_hole_to_see_through():
    simulation = visit(FLOOR, WALL)
    (event,) = smash(simulation, (0.5, 1.5, -2.8), strength=0.4, kind="shot")
    assert (
        event.volume < 0.3
        and first_hit(simulation, 0.5, 1.5) is None
        and first_hit(simulation, 0, 1)
    )


def test_a_gentle_bend_leans_and_does_not_break():
    simulation = visit(FLOOR, crate("bone"))
    assert smash(simulation, strength=0.15, kind="bend") == []
    assert 2 * math.acos(simulation.scene.pose[simulation.scene.slots[1], 6]) == pytest.approx(
        0.175
    )


def test_a_loose_body_leaves_nothing_standing():
    simulation = visit(FLOOR, crate(body=Body("dynamic")))
    (event,) = smash(simulation, strength=0.3)
    assert event.volume == pytest.approx(1) and 1 < event.pieces < 14


def test_only_what_is_marked_breaks_unless_the_setting_says_anything():
    simulation = visit(FLOOR, box((0, 0.5, -3)))
    assert smash(simulation) == [] and len(simulation.effects.layer.groups[Group.MARKS]) == 1
    simulation.effects.configure(EffectSettings(fracture=FractureSettings(break_anything=True)))
    assert len(smash(simulation)) == 1


def test_a_marked_group_breaks_all_that_is_in_it():
    group = Entity(name="stack", breakable=Breakable("wood", 4))
    parts = [box((x, 0.5, -3), name=name, parent=1) for x, name in ((0, "a"), (2, "b"))]
    events = smash(visit(FLOOR, group, *parts))
    assert sorted((event.entity, event.pieces) for event in events) == [("a", 4), ("b", 4)]


def test_a_resync_keeps_the_damage_and_a_removal_takes_the_remains():
    simulation = visit(FLOOR, WALL)
    smash(simulation, (1.8, 2.8, -2.8), strength=0.2)
    for entities, remnants in (([FLOOR, structs.replace(WALL, key=1)], 1), ([FLOOR], 0)):
        simulation.publisher.replace(entities)
        sync(simulation.publisher, simulation.scene)
        run(simulation)
        assert len(of_kind(simulation, "remains")) == remnants


@pytest.mark.parametrize("ticks", range(0, 9, 2))
def test_a_thing_removed_while_it_is_being_cut_leaves_nothing(ticks):
    simulation = visit(FLOOR, WALL)
    simulation.strike(Impact(simulation.scene.slots[1], (0, 1, -2.8), AHEAD))
    for _ in range(ticks):
        run(simulation)
    simulation.publisher.replace([FLOOR])
    sync(simulation.publisher, simulation.scene)
    run(simulation, 1)
    assert simulation.take_events() == [] and "debris" not in set(simulation.scene.values["kind"])


def test_breaking_repeats_exactly():
    def outcome():
        simulation = visit(FLOOR, crate("flesh"))
        events = smash(simulation)
        run(simulation, 1.5)
        return (
            events,
            simulation.scene.world.tobytes(),
            simulation.effects.decals.vertices.tobytes(),
        )

    assert outcome() == outcome()


def test_what_the_visitor_is_near_is_cut_in_advance():
    def ticks_to_break(warm):
        simulation = visit(FLOOR, WALL)
        if warm:
            simulation.effects.warm_up()
        run(simulation, 3)
        start = simulation.time
        return smash(simulation)[0].t - start

    assert ticks_to_break(True) < 0.7 * ticks_to_break(False)


@pytest.mark.parametrize(
    ("tier", "fractures", "red"), [("stylised", 0, 0), ("blood", 0, 1), ("gore", 1, 1)]
)
def test_flesh_bleeds_in_every_tier_but_is_only_dismembered_in_some(tier, fractures, red):
    simulation = visit(FLOOR, crate("flesh"))
    simulation.effects.configure(EffectSettings(gore=GoreSettings(tier=tier)))
    assert len(smash(simulation, (0.4, 0.9, -2.5), strength=0.4)) == fractures
    run(simulation, 3)
    for group in (Group.MARKS, Group.POOLS):
        (colour,) = {decal.colour[:3] for decal in simulation.effects.layer.groups[group]}
        assert (colour[1] < 30) == red and (red or colour == (255, 199, 64))


def test_blood_decals_can_be_turned_off():
    simulation = visit(FLOOR, crate("flesh"))
    simulation.effects.configure(EffectSettings(gore=GoreSettings(blood_decals=False)))
    smash(simulation)
    simulation.effects.decal("pool", (0, 0, 0))
    run(simulation, 2)
    assert not any(simulation.effects.layer.groups[group] for group in (Group.MARKS, Group.POOLS))


def test_an_impact_from_nowhere_is_refused():
    with pytest.raises(WorldbridgeError, match="finite"):
        smash(visit(FLOOR, crate()), (math.nan, 0, 0))


@pytest.mark.parametrize("x", [-1.7, -0.9, 0.0, 0.6, 1.4])
def test_what_is_knocked_out_of_a_wall_does_not_jam_in_it(x):
    simulation = visit(FLOOR, WALL)
    smash(simulation, (x, 2.3, -2.8), strength=0.25)
    pieces = of_kind(simulation, "debris")
    struck = pieces[
        np.linalg.norm(simulation.scene.world[pieces, :, 3] - (x, 2.3, -2.8), axis=1).argmin()
    ]
    run(simulation, 2.5)
    assert simulation.scene.position(struck)[1] < 1


def test_play_breaks_a_concave_model_by_cells_that_a_worker_makes(tmp_path):
    ring = trimesh.creation.torus(0.4, 0.15, 16, 8)
    (tmp_path / "assets").mkdir()
    ring.export(tmp_path / "assets/ring.glb")
    marked = {"breakable": {"material": "clay", "pieces": 9}}
    entity = {
        "id": 1,
        "name": "ring",
        "mesh_asset": {"path": "ring.glb"},
        "ext-worldbridge": marked,
    }
    manifest = {"version": 3, "meta": {"name": "shed"}, "entities": [entity]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    command = [sys.executable, "-m", "worldbridge", "play", str(tmp_path), "--script", "-"]
    script = json.dumps({"t": 0, "strike": "ring"})
    cold, warm = (subprocess.check_output(command, input=script, text=True) for _ in range(2))
    event = json.loads(cold)
    assert (event["event"], event["entity"], event["pieces"]) == ("fracture", "ring", 9)
    assert event["volume"] == pytest.approx(ring.volume, rel=0.05) and warm == cold


def test_warming_up_leaves_no_kernel_for_a_frame_to_compile():
    def signatures():
        ours = (one for one in KERNELS if ".effects." in one.__module__)
        return {one.__name__: len(one.dispatcher.signatures) for one in ours}

    warmup.warm_up_decals()
    warmup.warm_up_fracture()
    ring = structs.replace(crate("flesh"), geometry=Shape("torus", ratio=0.3), position=(5, 1, 0))
    simulation = visit(structs.replace(FLOOR, surface="snow"), WALL, ring)
    before = signatures()
    for kind in get_args(ImpactKind):
        smash(simulation, (1, 2, -2.8), strength=0.35, kind=kind)
    smash(simulation, slot=simulation.scene.slots[2])
    run(simulation, 1, move=(1, 0, 0))
    assert signatures() == before and before["_split"] == before["pack_vertices"] == 1
