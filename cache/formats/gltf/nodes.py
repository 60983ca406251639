"""A glTF file's node tree, at rest and as its animations move it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.gltf.document import Document, Json
from worldbridge.cache.types.matrices import composed

REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
Tracks = dict[tuple[int, str], NDArray[Any]]
"""Sampled values by node and property, with a row for each frame."""


class Nodes:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.parents: dict[int, int] = {}
        if avatar := document.context.avatar:
            count = len(document.all("nodes"))
            document.context.limits.check("avatar_joints", count, "it has {} joints")
        for index, node in enumerate(document.all("nodes")):
            for child in node.get("children", ()):
                document.get("nodes", child)
                if self.parents.setdefault(child, index) != index:
                    raise AssetError(f"nodes[{child}] has two parents")
        roots = [i for i in range(len(document.all("nodes"))) if i not in self.parents]
        self.order = self._subtrees(roots)
        """Every node, parents first."""
        if len(self.order) < len(document.all("nodes")):
            raise AssetError("its nodes form a cycle")
        if document.all("scenes"):
            roots = document.get("scenes", document.root.get("scene", 0)).get("nodes", [])
        self.shown = self._subtrees(roots)
        self.rest = self.posed({})

        animations = [] if avatar else document.all("animations")
        channels = [c for clip in animations for c in clip.get("channels", ())]
        targets = {(c["target"].get("node"), c["target"]["path"]) for c in channels}
        self.morphing = {node for node, path in targets if path == "weights"}
        self.moving = set(self.order) if avatar else {n for n, path in targets if path in REST}
        for index in self.order:
            if self.parents.get(index, -1) in self.moving:
                self.moving.add(index)

    def posed(self, tracks: Tracks) -> dict[int, NDArray[np.float64]]:
        """Returns world matrices: (frames, 4, 4) for a node that the tracks move, else (4, 4)."""
        world: dict[int, NDArray[np.float64]] = {}
        for index in self.order:
            node = self._document.get("nodes", index)
            if "matrix" in node:
                local = np.array(node["matrix"], np.float64).reshape(4, 4).T
            else:
                parts: list[Any] = [tracks.get((index, p), node.get(p, REST[p])) for p in REST]
                local = composed(*parts)
            world[index] = world[self.parents[index]] @ local if index in self.parents else local
        return world

    def _subtrees(self, roots: list[int]) -> list[int]:
        found: dict[int, None] = {}
        level, depth = roots, 0
        while level := [index for index in dict.fromkeys(level) if index not in found]:
            depth += 1
            self._document.context.limits.check("depth", depth, "its nodes nest {} deep")
            found.update(dict.fromkeys(level))
            level = [c for i in level for c in self._document.get("nodes", i).get("children", ())]
        return list(found)


def duration_of(document: Document, animation: Json) -> float:
    ends = (document.array(sampler["input"]).max(initial=0) for sampler in animation["samplers"])
    return float(np.nan_to_num(max(ends, default=0.0), posinf=0))


def sampled(
    document: Document, animation: Json, times: NDArray[np.float64], targets: dict[int, int]
) -> tuple[Tracks, bool]:
    """Samples an animation. Returns its tracks, and whether they change only in steps.

    `targets` gives the number of morph targets that each node has.
    """
    tracks: Tracks = {}
    changing = set()
    channels = {(c["target"].get("node"), c["target"]["path"]): c for c in animation["channels"]}
    for (node, path), channel in channels.items():
        width = targets.get(node, 0) if path == "weights" else len(REST.get(path, ()))
        if not (width and isinstance(node, int) and 0 <= node < len(document.all("nodes"))):
            continue
        sampler = animation["samplers"][channel["sampler"]]
        keys = document.array(sampler["input"])[:, 0].astype(np.float64)
        values = document.array(sampler["output"]).astype(np.float64)
        kind = sampler.get("interpolation", "LINEAR")
        if not len(keys) or values.size != len(keys) * width * (3 if kind == "CUBICSPLINE" else 1):
            document.context.warn("an animation channel whose keys and values differ was left out")
            continue
        tracks[node, path] = _interpolate(keys, values, times, kind, path == "rotation")
        if np.ptp(values.reshape(-1, width), axis=0).any():
            changing.add(kind)
    return tracks, changing == {"STEP"}


def _interpolate(
    keys: NDArray[Any], values: NDArray[Any], times: NDArray[Any], kind: str, is_rotation: bool
) -> Any:
    reached = times * (1 + 2e-7) + 1e-7  # keys were rounded to single precision
    before = np.clip(np.searchsorted(keys, reached, side="right") - 1, 0, len(keys) - 1)
    after = np.minimum(before + 1, len(keys) - 1)
    span = (keys[after] - keys[before])[:, None]
    t = np.clip((times - keys[before])[:, None] / np.where(span > 0, span, 1), 0, 1) * (span > 0)
    if kind == "CUBICSPLINE":
        arriving, point, leaving = values.reshape(len(keys), 3, -1).transpose(1, 0, 2)
        return (
            (2 * t**3 - 3 * t**2 + 1) * point[before]
            + (t**3 - 2 * t**2 + t) * span * leaving[before]
            + (3 * t**2 - 2 * t**3) * point[after]
            + (t**3 - t**2) * span * arriving[after]
        )
    a, b = values.reshape(len(keys), -1)[before], values.reshape(len(keys), -1)[after]
    if kind == "STEP":
        return a
    if not is_rotation:
        return a + (b - a) * t
    cosine = (a * b).sum(axis=1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
    return a * np.sin((1 - t) * angle) + np.where(cosine < 0, -b, b) * np.sin(t * angle)
