"""A source for `bench://COUNT/FOLDER`: people of 60 joints who walk in circles, wave and talk.

They use ten model files, and each wears a hat. Each is updated 45 times a second, a third of them
at a time, as a mixer's packets would come.
"""

import asyncio
import itertools
import math
import time
from pathlib import Path

import numpy as np

from frames.glb import Writer
from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.cache.types.mesh import unpack_normals
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.entity import Entity, Peer, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Sky
from worldbridge.scene_sync.components.people import Attachment, RestSkeleton
from worldbridge.scene_sync.components.visuals import Light, Shape
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.source.peer_poses import PeerPose

JOINTS, MODELS, RATE, BATCHES = 60, 10, 45, 3
_SPARE = [n for n in humanoid.NAMES if n.endswith(("4", "_End"))][: humanoid.JOINT_COUNT - JOINTS]
_KEPT = [joint for joint, name in enumerate(humanoid.NAMES) if name not in _SPARE]
_NAMES = tuple(humanoid.NAMES[joint] for joint in _KEPT)
_PARENTS = [_KEPT.index(p) if p >= 0 else -1 for p in humanoid.PARENTS[_KEPT].tolist()]
_POSITIONS = humanoid.REST_POSITIONS[_KEPT]
_OFFSETS = _POSITIONS - np.vstack([_POSITIONS, (0, 0, 0)])[_PARENTS]


async def publish(session):
    count, folder = session.request.address.removeprefix("bench://").split("/", 1)
    count, folder, publisher = int(count), Path("/", folder), session.publisher
    sun = Light("directional", intensity=2.5, direction=(-0.4, -1.0, -0.3), shadows=True)
    environment = Environment(Sky((0.1, 0.13, 0.2)), Ambient((0.3, 0.3, 0.3)), sun)
    eyes = Viewpoint((0.0, 1.7, 0.0))
    publisher.describe(WorldInfo("crowd", Origin(folder=str(folder)), environment, eyes, eyes))
    publisher.put(Entity(key=0, geometry=Shape("plane"), size=(100, 0, 100), surface="snow"))
    publisher.complete()
    while not (folder / f"come-{count}").exists():
        await asyncio.sleep(0.05)

    paths = [folder / f"person-{number}.glb" for number in range(MODELS)]
    for number, path in enumerate(paths):
        path.write_bytes(figure_file(number / MODELS))
    skeleton = RestSkeleton.of(_NAMES, _PARENTS, [(0, 0, 0, 1)] * JOINTS, _OFFSETS)
    urls = itertools.cycle(path.as_uri() for path in paths)
    session.show_peers(
        tuple(Peer(n, f"Person {n}", model=next(urls), skeleton=skeleton) for n in range(count))
    )
    hat = {"geometry": Shape("cone"), "position": (0, 0.28, 0), "size": (0.2, 0.2, 0.2)}
    for n in range(count):
        publisher.put(Entity(key=n + 1, attachment=Attachment(n, "Head"), **hat))
    began = time.monotonic()
    for step in itertools.count():
        await asyncio.sleep(max(began + step / RATE / BATCHES - time.monotonic(), 0))
        for n in range(step % BATCHES, count, BATCHES):
            session.peer_poses.move(n, _pose(n, time.monotonic() - began))


def _pose(n, t):
    angle = t + n
    x, z = 2 * (n % 10) - 9 + 0.8 * math.cos(angle), -3 - 2 * (n // 10) - 0.8 * math.sin(angle)
    half = 0.15 * np.sin(3 * angle + np.arange(JOINTS) / 8)
    rotations = np.zeros((JOINTS, 4))
    rotations[:, 2], rotations[:, 3] = np.sin(half), np.cos(half)
    return PeerPose(
        root=Pose((x, humanoid.HIPS_HEIGHT, z), maths.from_yaw_pitch(angle)),
        rotations=rotations,
        translations=_OFFSETS,
        loudness=0.05 * max(math.sin(angle) - 0.7, 0),
    )


def figure_file(shade):
    """Our own figure as a GLB file, so that it comes through the real asset cache."""
    writer, model, primitives = Writer(), figure(), []
    joints = np.searchsorted(_KEPT, model.skeleton.row_joints)
    for mesh in model.meshes:
        attributes = {
            "POSITION": writer.array(mesh.skin["position"]),
            "NORMAL": writer.array(unpack_normals(mesh.skin["normal"])),
            "JOINTS_0": writer.array(joints[mesh.skin["joints"]], "uint16"),
            "WEIGHTS_0": writer.array(mesh.skin["weights"] / 65535),
        }
        indices = writer.array(mesh.faces.ravel(), "uint32")
        primitives.append({"attributes": attributes, "indices": indices, "material": 0})
    nodes = [{"name": n, "translation": t} for n, t in zip(_NAMES, _OFFSETS.tolist(), strict=True)]
    for joint, parent in enumerate(_PARENTS[1:], 1):
        nodes[parent].setdefault("children", []).append(joint)
    unbind = np.tile(np.eye(4), (JOINTS, 1, 1))
    unbind[:, 3, :3] = -_POSITIONS
    surface = {"baseColorFactor": [shade, 0.4, 1 - shade, 1], "metallicFactor": 0}
    return writer.glb(
        {
            "asset": {"version": "2.0"},
            "nodes": [*nodes, {"mesh": 0, "skin": 0}],
            "meshes": [{"primitives": primitives}],
            "materials": [{"pbrMetallicRoughness": surface}],
            "skins": [{"joints": [*range(JOINTS)], "inverseBindMatrices": writer.array(unbind)}],
        }
    )
