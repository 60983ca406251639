"""Writes a small rigged person, and poses a model as the vertex shader does."""

import numpy as np

from tests.cache.kit import LIMITS, Gltf, load_file
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.graph.scene import Scene

ARM = np.array([(1, 1, 0), (2, 1, 0), (1, 2, 0)], "f4")
QUARTER_TURN = (0, 0, 0.5**0.5, 0.5**0.5)


def person(names=("Hips", "LeftArm", "RightArm"), side=1, **primitive):
    """Hips 1 m up, a triangle skinned to the left arm, and a rigid one under the right.

    Children come before their parent. A `side` of -1 faces -Z.
    """
    file = Gltf()
    hips, left, right = names
    file.add("nodes", name=left, translation=[side, 0, 0])
    file.add("nodes", name=right, translation=[-side, 0, 0], children=[4])
    file.add("nodes", name=hips, translation=[0, 1, 0], children=[0, 1])
    binds = np.tile(np.eye(4), (2, 1, 1))
    binds[:, 3, :3] = (0, -1, 0), (-side, -1, 0)
    skin = file.add("skins", joints=[2, 0], inverseBindMatrices=file.accessor(binds))
    pulls = {
        "JOINTS_0": file.accessor([(1, 0, 0, 0)] * 3, "u1"),
        "WEIGHTS_0": file.accessor([(1, 0, 0, 0)] * 3),
    }
    file.add(
        "nodes", name="Body", mesh=file.mesh(ARM * (side, 1, 1), pulls, **primitive), skin=skin
    )
    file.add("nodes", name="Cane", mesh=file.mesh())
    return file


def with_shapes(file, *shifts):
    targets = [{"POSITION": file.accessor([shift] * 3)} for shift in shifts]
    file.root["meshes"][0]["primitives"][0]["targets"] = targets
    return file


def avatar_of(file, folder, fst=None, limits=LIMITS):
    (path := folder / "person.glb").write_bytes(file if isinstance(file, bytes) else file.glb())
    if fst is not None:
        (path := folder / "person.fst").write_text(f"filename = person.glb\n{fst}")
    return load_file(path, limits, "avatar")


def rotations_for(model, **given):
    """Zeros, but for the named joints."""
    rotations = np.zeros((1, len(model.skeleton.names), 4))
    for name, rotation in given.items():
        assert model.skeleton.find(name) >= 0
        rotations[0, model.skeleton.find(name)] = rotation
    return rotations


def skinned(model, rotations, hips=0, mouth=0):
    """Returns each part's vertices, and the box that they would be culled by."""
    scene = Scene()
    slot = scene.add_local(Entity(), model)
    scene.update()
    scene.set_joints(slot, rotations, hips, mouth)
    header, palette = np.split(scene.poses.blocks[slot].matrices, [1])
    found = []
    for part in model.parts:
        mesh = model.meshes[part["mesh"]]
        points, rows = mesh.positions, palette[part["joint"]]
        if mesh.skin is not None:
            points, joints = mesh.skin["position"], palette[part["joint"] + mesh.skin["joints"]]
            rows = np.einsum("vj,vjab->vab", mesh.skin["weights"] / 65535, joints)
        if mesh.morphs is not None:
            points = points + header[0, 0, 3] * mesh.morphs[0, :, :3]
        found.append((rows[..., :3] @ points[..., None])[..., 0] + rows[..., 3])
    centre, half = header[0, :2, :3]
    return found, (centre - half, centre + half)


def assert_poses_within_its_box(model, seed=1):
    random = np.random.default_rng(seed)
    rotations = random.normal(size=(1, len(model.skeleton.names), 4))
    parts, (low, high) = skinned(model, rotations, random.normal(size=3), 1)
    points, slack = np.concatenate(parts), 1e-4 * (high - low)
    assert ((low - slack <= points) & (points <= high + slack)).all()
