"""A simulation with people in it, whose poses travel as a source's do."""

import json
from unittest import mock

import numpy as np

from tests.bridge.core.visits import FLOOR, run, visit
from tests.cache.kit import load_file
from worldbridge.base import humanoid, maths
from worldbridge.base.pose import Pose
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.avatars.columns import PeopleColumns
from worldbridge.core.events import PeersChanged
from worldbridge.scene_sync.components.people import RestSkeleton
from worldbridge.scene_sync.overte.avatars.joints import Joints, poses_of
from worldbridge.scene_sync.overte.avatars.poses import pose_of
from worldbridge.scene_sync.overte.avatars.records import read_records
from worldbridge.scene_sync.overte.avatars.traits import TraitKind, read_bulk_traits, read_skeleton
from worldbridge.scene_sync.overte.wire import Reader
from worldbridge.scene_sync.source import peer_poses
from worldbridge.scene_sync.source.peer_poses import PeerPose, PeerPoses


def described(names, parents, positions, rotations, unit=1.0):
    """The `RestSkeleton` of joints whose positions are absolute."""
    translations = [
        maths.rotate(maths.inverse(rotations[parent]), maths.subtract(place, positions[parent]))
        if parent >= 0
        else place
        for place, parent in zip(positions, parents, strict=True)
    ]
    return RestSkeleton.of(tuple(names), parents, rotations, np.divide(translations, unit))


def standard(size=1.0, unit=0.01):
    rest = humanoid.STANDARD
    return described(rest.names, rest.parents, humanoid.REST_POSITIONS * size, rest.rotations, unit)


def standing(x=0.0, z=-3.0, yaw=0.0, height=humanoid.HIPS_HEIGHT, turns=None, **more):
    """A pose of the standard skeleton. `turns` has absolute rotations by name; the rest rest."""
    rotations = np.full((humanoid.JOINT_COUNT, 4), np.nan)
    for name, rotation in (turns or {}).items():
        rotations[humanoid.INDEX[name]] = rotation
    root = Pose((x, height, z), maths.from_yaw_pitch(yaw))
    return PeerPose(root=root, rotations=rotations, **more)


class Meeting:
    def __init__(self, *peers, entities=(FLOOR,), **settings):
        self.simulation = visit(*entities, **settings)
        self.scene, self._poses = self.simulation.scene, PeerPoses()
        self._columns: PeopleColumns = self.simulation.people._people
        self.list(*peers)

    def list(self, *peers):
        self._poses.follow_roster(peers)
        self.simulation.send(PeersChanged(peers))

    def move(self, id, pose, at=None):
        """The source gets it now, by the simulation's time, or else `at` a given time."""
        with mock.patch.object(peer_poses, "time") as time:
            time.monotonic.return_value = self.simulation.time if at is None else at
            self._poses.move(id, pose)
        self.simulation.send(self._poses.take())

    def run(self, seconds=0.2, **input):
        return run(self.simulation, seconds, **input)

    def provide(self, url, model):
        self.scene.assets.provide(AssetRef(url, "avatar"), model)
        self.scene.update()

    def person(self, id=1):
        return next((one for one in self.simulation.people.present() if one.id == id), None)

    def slots(self, id=1):
        """Their figure, their tag and their voice's level."""
        return self._columns.slots[self._columns.rows[id]].tolist()

    def model(self, id=1):
        return self.scene.renderables.of(self.slots(id)[0]).model

    def vertices(self, id=1):
        """Where the vertex shader puts their model's vertices, in the world."""
        model, slot, found = self.model(id), self.slots(id)[0], []
        palette = self.scene.poses.blocks[slot].matrices[1:]
        for part in model.parts:
            mesh = model.meshes[part["mesh"]]
            points, rows = mesh.positions, palette[part["joint"]]
            if (skin := mesh.skin) is not None:
                points, joints = skin["position"], palette[part["joint"] + skin["joints"]]
                rows = np.einsum("vj,vjab->vab", skin["weights"] / 65535, joints)
            found.append((rows[..., :3] @ points[..., None])[..., 0] + rows[..., 3])
        return self._in_world(slot, np.concatenate(found))

    def joint(self, name, id=1):
        """Where their model's palette puts a joint, in the world."""
        skeleton, slot = self.model(id).skeleton, self.slots(id)[0]
        joint = moved = skeleton.find(name)
        while moved not in skeleton.row_joints:
            moved = skeleton.parents[moved]
        row = skeleton.row_joints.tolist().index(moved)
        resting = np.linalg.solve(
            np.vstack([skeleton.binds[row], (0, 0, 0, 1)]), (*skeleton.positions[joint], 1)
        )
        return self._in_world(slot, self.scene.poses.blocks[slot].matrices[1 + row] @ resting)

    def _in_world(self, slot, points):
        return points @ self.scene.world[slot, :, :3].T + self.scene.world[slot, :, 3]


def sample_avatar(shared, name):
    return load_file(shared / "overte" / "avatars" / name, kind="avatar")


def captured(shared):
    """Returns the captures' poses that have joints, and their skeletons by number of joints."""
    poses, skeletons = [], {}
    for file in ("mixers", "people"):
        for case in json.loads((shared / f"overte/captures/{file}.json").read_text())["cases"]:
            payload = bytes.fromhex(case["hex"])[case.get("payload_offset", 0) :]
            if case["packet"] == "BulkAvatarData":
                for _, record in read_records(payload):
                    joints = Joints()
                    joints.take(record)
                    if record.parts.position and joints.rotated:
                        poses.append(pose_of(record.parts, b"", poses_of([joints])[0], ()))
            elif case["packet"] == "BulkAvatarTraits":
                for _, trait in read_bulk_traits(Reader(payload[8:])):
                    if trait.kind == TraitKind.SKELETON and trait.data:
                        skeleton = read_skeleton(trait.data)
                        skeletons[len(skeleton.names)] = skeleton
    return poses, skeletons
