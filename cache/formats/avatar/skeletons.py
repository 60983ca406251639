"""Makes a skeleton from a file's nodes, and moves a model together with its skeleton."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.builder import FARTHEST, ModelBuilder, bounds_after
from worldbridge.cache.formats.clips import ClipBuilder
from worldbridge.cache.types.matrices import composed, rotations_of
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.skeleton import Skeleton


def skeleton_of(
    builder: ModelBuilder,
    clips: ClipBuilder,
    names: Mapping[int, str],
    parents: Mapping[int, int],
    rest: Mapping[int, NDArray[np.float64]],
    standard: Mapping[int, str],
) -> Skeleton | None:
    """Returns the skeleton whose joints are the nodes in `names`, in that order.

    Its palette is the one that `clips` laid out. `prepare` completes it.
    """
    if not clips.needed:
        return None
    joints = {node: joint for joint, node in enumerate(names)}
    matrices = np.array([rest[node] for node in joints])
    if not (np.abs(matrices) < FARTHEST).all():
        raise AssetError("a node's transform is not finite")
    nodes, binds = clips.resting_palette(rest)
    return Skeleton(
        tuple(names.values()),
        tuple(standard.get(node, "") for node in joints),
        np.array([joints.get(parents.get(node, -1), -1) for node in joints], np.int32),
        (matrices[:, :3, 3] - builder.bring_near()).astype(np.float32),
        rotations_of(matrices).astype(np.float32),
        np.array([joints[node] for node in nodes], np.int32),
        binds,
        np.zeros(len(binds), np.float32),
        np.array([_scale_of(rest.get(parents.get(node, -1))) for node in joints], np.float32),
    )


def _scale_of(matrix: NDArray[np.float64] | None) -> float:
    return 1.0 if matrix is None else float(np.linalg.norm(matrix[:3, 1]))


def gltf_order(count: int, parents: Mapping[int, int]) -> list[int]:
    """Returns a glTF file's nodes as Overte numbers them: in file order, but parents first."""
    order, placed, done = list(range(count)), {-1}, 0
    while done < count:
        if parents.get(order[done], -1) in placed:
            placed.add(order[done])
            done += 1
            continue
        for later in range(done + 1, count):
            if parents.get(order[later], -1) in placed:
                order[done], order[later] = order[later], order[done]
                placed.add(order[done])
                done += 1
    return order


def fbx_order(parents: Sequence[int]) -> list[int]:
    """Returns an FBX file's nodes as Overte numbers them: depth first, the last sibling first."""
    children: dict[int, list[int]] = {}
    for node, parent in enumerate(parents):
        children.setdefault(parent, []).append(node)
    order, stack = [], children.get(-1, [])
    while stack:
        order.append(stack.pop())
        stack += children.get(order[-1], ())
    return order


def transformed(model: Model, shift: Any, rotation: Any, scale: float) -> Model:
    """Returns the model scaled, turned and then shifted."""
    matrix = composed(shift, rotation, [scale] * 3)

    def moved(rows: NDArray[np.float32]) -> NDArray[np.float32]:
        result: NDArray[np.float32] = (matrix[:3, :3] @ rows).astype(np.float32)
        result[..., -1] += matrix[:3, 3]
        return result

    parts = model.parts.copy()
    parts["matrix"] = moved(parts["matrix"])
    for part in parts:
        box = bounds_after(model.meshes[part["mesh"]], part["matrix"][None])[0]
        part["bounds"] = box + part["matrix"][:, 3]
    if skeleton := model.skeleton:
        turned = matrix @ composed(np.zeros(3), skeleton.rotations, np.ones(3))
        skeleton = replace(
            skeleton,
            positions=moved(skeleton.positions[..., None])[..., 0],
            rotations=rotations_of(turned).astype(np.float32),
            binds=moved(skeleton.binds),
            units=skeleton.units * np.float32(scale),
        )
    return replace(model, parts=parts, skeleton=skeleton)
