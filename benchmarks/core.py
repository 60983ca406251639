"""Fracture beside manifold3d, the frames around an impact, a footprint, and crowded ticks."""

import argparse
import gc
import json
import statistics
import time
from dataclasses import replace

import numpy as np
import rapier3d as rapier
import trimesh
from msgspec import msgpack, structs

from worldbridge.base.input import Input
from worldbridge.cache.processing.collision import chunks_of
from worldbridge.cache.processing.decompose import cells_of_model
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.effects.coroutines import finish
from worldbridge.core.effects.decals.layer import Group
from worldbridge.core.effects.fracture import root_fragments
from worldbridge.core.effects.fracture.cutting import cut
from worldbridge.core.effects.fracture.meshing import PieceStyle, piece_of
from worldbridge.core.effects.fracture.polygons import planes_of, polygons_of
from worldbridge.core.effects.settings import EffectSettings, FractureSettings
from worldbridge.core.effects.types import Impact, Walker
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import TICK
from worldbridge.scene_sync.components.entity import Entity, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.physics import Body, Breakable
from worldbridge.scene_sync.components.triggers import (
    Animate,
    Area,
    Click,
    Proximity,
    ShowText,
    Timer,
    Trigger,
)
from worldbridge.scene_sync.components.visuals import ModelRef, Shape
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.publisher import Publisher

PIECES = 40
EYES = (0.0, 1.7, 0.0)
UNSOFTENED = FractureSettings(soften=0.0)
SNOW = Entity(geometry=Shape("plane"), size=(400, 0, 400), surface="snow")
BALL = trimesh.creation.icosphere(4, 0.5)
BALL_MESH = make_mesh(BALL.vertices, BALL.faces, normals=BALL.vertices, uvs=BALL.vertices[:, :2])
BALL_MODEL = model_of((BALL_MESH, Material()))


def milliseconds(function, *arguments):
    """CPU time, which other programs disturb least. Rapier steps on a thread of its own."""
    began = time.process_time()
    function(*arguments)
    return (time.process_time() - began) * 1000


def summary(times):
    return {
        "median_ms": statistics.median(times),
        "p99_ms": np.percentile(times, 99),
        "max_ms": max(times),
    }


def simulation_of(entities, assets=None):
    publisher, scene = Publisher(Limits()), Scene()
    publisher.describe(WorldInfo(spawn=Viewpoint(EYES)))
    publisher.replace([structs.replace(entity, key=key) for key, entity in enumerate(entities)])
    while publisher.pending:
        scene.apply(msgpack.decode(msgpack.encode(publisher.cut(1 << 30)), type=Delta))
    for ref, asset in (assets or {}).items():
        scene.assets.provide(ref, asset)
    scene.update()
    simulation = Simulation(scene, effects=EffectSettings(fracture=UNSOFTENED))
    simulation.warm_up()
    simulation.spawn()
    gc.collect()
    gc.freeze()
    return simulation


def frame(simulation):
    return milliseconds(simulation.advance, TICK, Input())


def break_ball(seed):
    """From the mesh to drawable pieces, with crumpled caps and colliders."""
    skin = finish(root_fragments.skin_of(BALL_MODEL, np.eye(3)))
    roots = finish(
        root_fragments.roots_of([polygons_of(BALL_MESH.positions, BALL_MESH.faces)], skin)
    )
    tree = finish(cut(roots, PIECES, seed, UNSOFTENED))
    looks = PieceStyle(BALL_MODEL.materials, Material(), relief=UNSOFTENED.cap_relief)
    return tree, [piece_of([fragment], looks) for fragment in tree.frontier()]


def break_ball_with_manifold(tree):
    """From the same mesh, with its normals and UVs, by the same planes, to capped meshes."""
    import manifold3d

    properties = np.hstack([BALL.vertices, 2 * BALL.vertices, BALL.vertices[:, :2]])
    mesh = manifold3d.Mesh(properties.astype(np.float32), BALL.faces.astype(np.uint32))
    planes = [planes_of(*back.cell[:3])[-1] for back in tree.nodes[2::2]]
    meshes = []

    def timed():
        nodes = [manifold3d.Manifold(mesh)]
        for node, plane in zip(tree.splits, planes, strict=True):
            nodes += nodes[node].split_by_plane(plane[:3].tolist(), plane[3])
        meshes.extend(one.to_mesh() for node, one in enumerate(nodes) if node not in tree.splits)

    elapsed = milliseconds(timed)
    assert len(meshes) == PIECES and all(len(mesh.tri_verts) for mesh in meshes)
    return elapsed


def fracture(peers):
    ours, theirs = [], []
    for seed in range(15):
        tree, pieces = break_ball(seed)
        assert len(pieces) == PIECES and np.isclose(sum(p.volume for p in pieces), BALL.volume)
        ours.append(milliseconds(break_ball, seed))
        theirs += [break_ball_with_manifold(tree)] if peers else []
    result = {"worldbridge_ms": statistics.median(ours)}
    if peers:
        result["manifold3d_ms"] = statistics.median(theirs)
        result["times_faster"] = result["manifold3d_ms"] / result["worldbridge_ms"]
    return result


def frames_of_an_impact():
    """Every frame from the strike until the pieces have landed. Nothing is cut in advance."""
    model, cells = AssetRef("ball"), AssetRef("ball", "cells")
    assets = {model: BALL_MODEL, cells: cells_of_model(BALL_MODEL)}
    ball = Entity(
        geometry=ModelRef(model), position=(0, 1, -10), breakable=Breakable("stone", PIECES)
    )
    times, delays = [], []
    for _ in range(5):
        simulation = simulation_of([SNOW, ball], assets)
        for _ in range(30):
            frame(simulation)
        began = simulation.time
        strike = milliseconds(
            simulation.strike, Impact(simulation.scene.slots[1], (0, 1, -9.5), (0, 0, -1))
        )
        times += [strike + frame(simulation), *(frame(simulation) for _ in range(119))]
        (event,) = simulation.take_events()
        assert event.pieces == PIECES
        delays.append((event.t - began) / TICK)
    return summary(times) | {"ticks_until_shown": statistics.median(delays)}


def footprint():
    """Finding the surface, projecting, and rebuilding the batch, on 100 m of rolling ground."""
    side = 709
    x, z = np.meshgrid(*[np.linspace(-50, 50, side)] * 2)
    grid = np.arange(side * side).reshape(side, side)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    mesh = make_mesh(
        np.stack([x, np.sin(x) * np.sin(z) / 4, z], -1), np.stack([a, b, c, a, c, d], -1)
    )
    ground, ref = model_of((mesh, Material())), AssetRef("ground")
    entity = Entity(geometry=ModelRef(ref), surface="snow")
    simulation = simulation_of([entity], {ref: replace(ground, chunks=chunks_of(ground))})

    def land(at, yaw):
        assert simulation.effects.footprints.land(Walker(None, at, yaw), "left", at, 0.0, EYES)
        assert simulation.effects.decals

    places = np.random.default_rng(0).uniform(-30, 30, (500, 3)).tolist()
    times = [milliseconds(land, (x, np.sin(x) * np.sin(z) / 4, z), yaw) for x, yaw, z in places]
    return summary(times[1:]) | {"triangles": ground.triangles}


def crowded_tick():
    """The visitor walks among the triggers while the pieces tumble on the ground."""
    conditions = Proximity(2), Area("enter", (1, 1, 1)), Click(), Timer(600)
    places = np.random.default_rng(0).uniform(-150, 150, (10_000, 2)).tolist()
    triggers = [
        Entity(position=(x, 1, z), triggers=(Trigger(conditions[i % 4], ShowText("hello")),))
        for i, (x, z) in enumerate(places)
    ]
    stone = Breakable("stone", PIECES)
    rocks = [
        Entity(geometry=Shape("sphere"), position=(6 * x, 4, 5), breakable=stone)
        for x in range(-2, 3)
    ]
    simulation = simulation_of([SNOW, *rocks, *triggers])
    for key, rock in enumerate(rocks, 1):
        simulation.strike(Impact(simulation.scene.slots[key], rock.position, (0, 1, 0)))
    while simulation.effects.busy:
        frame(simulation)
    for number, (x, z) in enumerate(places[:576]):
        at = (x / 10, 0.0, z / 10 + 25)
        simulation.effects.footprints.land(
            Walker(None if number < 64 else 1, at, x), "left", at, simulation.time, EYES
        )
    groups, bodies = simulation.effects.layer.groups, simulation.physics.space.world
    times, awake = [], []
    while len(times) < 300:
        elapsed = milliseconds(simulation.advance, TICK, Input(move=(0, 0, 1)))
        if (count := sum(bodies.rigid_bodies[h].is_dynamic for h in bodies.active_bodies())) < 200:
            break
        times.append(elapsed)
        awake.append(count)
    prints = len(groups[Group.OWN_PRINTS]) + len(groups[Group.OTHERS_PRINTS])
    return summary(times) | {"ticks": len(times), "prints": prints, "awake": min(awake)}


def animating_timers():
    """Each of 1,000 boxes fires every one to two seconds, and is still moving when it next does."""
    random = np.random.default_rng(0)
    boxes = []
    for i, (x, z) in enumerate(random.uniform(-150, 150, (1000, 2)).tolist()):
        goals = ("position", (x, 9, z)), ("rotation", (0, 0.8, 0, 0.6)), ("scale", (2, 2, 2))
        trigger = Trigger(Timer(random.uniform(1, 2)), Animate(*goals[i % 3], duration=3))
        boxes.append(Entity(geometry=Shape("box"), position=(x, 1, z), triggers=(trigger,)))
    simulation = simulation_of([SNOW, *boxes])
    for _ in range(125):
        frame(simulation)
    times = [frame(simulation) for _ in range(300)]
    return summary(times) | {"animating": len(simulation.triggers.tweens.running)}


def awake_bodies(bodies, warm_up_ticks):
    """Beside Rapier's step alone, of a copy of the same world."""
    simulation = simulation_of([SNOW, *bodies])
    world = simulation.physics.space.world
    while len(world.active_bodies()) < len(bodies) or not simulation.physics.ready:
        frame(simulation)
    copy = rapier.PhysicsWorld.restore(world.snapshot())
    copy.set_num_threads(1)
    pairs = [(frame(simulation), milliseconds(copy.step)) for _ in range(warm_up_ticks + 120)]
    ours, theirs = zip(*pairs[warm_up_ticks:], strict=True)
    return summary(ours) | {
        "rapier_ms": statistics.median(theirs),
        "times_rapier": statistics.median(ours) / statistics.median(theirs),
        "awake": len(world.active_bodies()),
    }


def heap_of_bodies():
    """1,000 boxes and balls tumble into a heap."""
    places = np.random.default_rng(0).uniform(-0.1, 0.1, (1000, 3))
    places += np.indices((10, 10, 10)).reshape(3, -1).T * 0.7 + (-3, 0.5, -15)
    shapes = Shape("box"), Shape("sphere")
    bodies = [
        Entity(geometry=shapes[i % 2], size=(0.5,) * 3, position=tuple(at), body=Body("dynamic"))
        for i, at in enumerate(places.tolist())
    ]
    return awake_bodies(bodies, 60)


def scattered_bodies():
    """1,000 balls bounce apart from each other, which is the least work for Rapier."""
    heights = np.random.default_rng(0).uniform(1, 4, 1000).tolist()
    bouncy = Body("dynamic", restitution=0.95)
    bodies = [
        Entity(
            geometry=Shape("sphere"),
            size=(0.5,) * 3,
            position=(i % 32 * 1.5 - 24, y, i // 32 * -1.5 - 3),
            body=bouncy,
        )
        for i, y in enumerate(heights)
    ]
    return awake_bodies(bodies, 60)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    benchmarks = {
        "fracture": lambda: fracture(not options.no_peers),
        "frames_of_a_blow": frames_of_an_impact,
        "footprint": footprint,
        "crowded_tick": crowded_tick,
        "animating_timers": animating_timers,
        "heap_of_bodies": heap_of_bodies,
        "scattered_bodies": scattered_bodies,
    }
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = {name: benchmarks[name]() for name in options.only}
    if options.json:
        print(json.dumps(results))
        return
    for name, figures in results.items():
        print(f"{name:18}", "  ".join(f"{key} {round(value, 2)}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
