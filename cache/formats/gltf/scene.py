"""Walks a glTF scene, placing its meshes and sampling its animations for the GPU."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.gltf import nodes as tree
from worldbridge.cache.formats.gltf.document import Document, Json, extension
from worldbridge.cache.formats.gltf.materials import Materials
from worldbridge.cache.formats.gltf.primitives import declared_triangles, is_blank, read_mesh
from worldbridge.cache.formats.gltf.uv_sets import UvSets, fit_uv_sets
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.matrices import composed
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.model import Clip, Model, bounds_of_parts

_FRAMES_A_SECOND = 30
_MOST_MATRICES = 1 << 20
"""The limit for all of a model's clips. Longer or larger animations are sampled more sparsely."""
_MOST_IDLE_FRAMES = 1 << 16
"""The limit for all of a model's clips, unless they have more keys. A file can claim any length."""


@dataclass(frozen=True)
class _JointRows:
    """Rows of the joint palette. Each is a node's world matrix times one of `matrices`."""

    nodes: list[int]
    matrices: NDArray[np.float64]


def load(data: bytes, url: str, context: LoadContext) -> Model:
    return _Loader(Document(data, url, context)).model()


def _material_of(primitive: Json) -> int | None:
    index = primitive.get("material")
    return index if index is None or isinstance(index, int) else -1


class _Loader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._builder = ModelBuilder(document.context)
        self._materials: dict[int | None, Future[Material]] = {}
        self._nodes = tree.Nodes(document)
        self._meshes: dict[object, tuple[int | None, Material]] = {}
        self._joint_rows: list[_JointRows] = []
        self._first_rows: dict[object, int] = {}
        self._rows = 0
        self._morphed: list[tuple[int, list[float]]] = []

    def model(self) -> Model:
        shown = [(index, self._document.get("nodes", index)) for index in self._nodes.shown]
        for _, node in shown:
            for primitive in self._primitives(node):
                triangles = declared_triangles(self._document, primitive)
                copies, stored = self._copy_count(node)
                self._builder.expect(triangles, copies)
                if not stored or is_blank(self._document, primitive):
                    self._document.expect_unstored(max(triangles, 1) * copies)
        self._place_all(shown)
        numbers = {index: number for number, (index, _) in enumerate(shown)}
        animations = self._document.all("animations") if self._joint_rows or self._morphed else []
        return self._builder.finish(
            [str(node.get("name", "")) for _, node in shown],
            [numbers.get(self._nodes.parents.get(index, -1), -1) for index, _ in shown],
            [self._clip(animation, len(animations)) for animation in animations],
        )

    def _primitives(self, node: Json) -> list[Json]:
        listed = self._document.get("meshes", node["mesh"])["primitives"] if "mesh" in node else []
        return [primitive for primitive in listed if "POSITION" in primitive.get("attributes", {})]

    def _copy_count(self, node: Json) -> tuple[int, bool]:
        """Returns a node's number of instances, and whether the file stores data for each."""
        columns = (extension(node, "EXT_mesh_gpu_instancing") or {}).get("attributes", {})
        counts = (
            (int(self._document.get("accessors", i)["count"]), not self._document.is_blank(i))
            for name, i in columns.items()
            if name.lower() in tree.REST
        )
        return max(counts, default=(1, True))

    def _copies(self, node: Json) -> NDArray[np.float64]:
        columns = (extension(node, "EXT_mesh_gpu_instancing") or {}).get("attributes", {})
        values = (
            self._document.array(columns[name.upper()]) if name.upper() in columns else rest
            for name, rest in tree.REST.items()
        )
        return composed(*values).reshape(-1, 4, 4)

    def _skin(self, node: Json) -> _JointRows | None:
        if "skin" not in node:
            return None
        skin = self._document.get("skins", node["skin"])
        count = len(skin["joints"])
        if "inverseBindMatrices" not in skin:
            return _JointRows(skin["joints"], np.tile(np.eye(4), (count, 1, 1)))
        columns = self._document.array(skin["inverseBindMatrices"])[:count].astype(np.float64)
        return _JointRows(skin["joints"], columns.reshape(-1, 4, 4).transpose(0, 2, 1))

    def _place_all(self, shown: list[tuple[int, Json]]) -> None:
        """Places every mesh. A second thread decodes the images meanwhile."""
        materials, decoder = Materials(self._document, self._builder), ThreadPoolExecutor(1)
        used = (_material_of(part) for _, node in shown for part in self._primitives(node))
        try:
            self._materials = {i: decoder.submit(materials.read, i) for i in dict.fromkeys(used)}
            for number, (index, node) in enumerate(shown):
                if "mesh" in node:
                    self._place(number, index, node)
        finally:
            decoder.shutdown(cancel_futures=True)

    def _place(self, number: int, index: int, node: Json) -> None:
        primitives = self._primitives(node)
        targets = max((len(primitive.get("targets", ())) for primitive in primitives), default=0)
        given = node.get("weights") or self._document.get("meshes", node["mesh"]).get("weights", [])
        weights = [*map(float, given), *[0.0] * targets][:targets]
        morphing = index in self._nodes.morphing and targets > 0
        column = sum(len(resting) for _, resting in self._morphed)
        if morphing:
            self._morphed.append((index, weights))
        skin = self._skin(node)
        rest = self._nodes.rest
        joints = np.array([rest[joint] for joint in skin.nodes]) @ skin.matrices if skin else None
        animated_skin = skin is not None and (
            morphing or not self._nodes.moving.isdisjoint(skin.nodes)
        )
        copies = self._copies(node)
        for position, primitive in enumerate(primitives):
            key = node["mesh"], position, tuple(weights), node.get("skin"), morphing
            if key not in self._meshes:
                mesh, uv_sets = read_mesh(
                    self._document,
                    primitive,
                    weights,
                    joints,
                    animated_weights=morphing,
                    moving_joints=animated_skin,
                )
                self._meshes[key] = self._add(mesh, uv_sets, _material_of(primitive))
            mesh_number, material = self._meshes[key]
            if mesh_number is None:
                continue
            # A skinned mesh follows its joints alone, and not its own node.
            skinned = {"JOINTS_0", "WEIGHTS_0"} <= primitive["attributes"].keys() and skin
            matrices = np.eye(4) if skinned else self._nodes.rest[index] @ copies
            parts = self._builder.place(mesh_number, material, matrices, number)
            if skinned and animated_skin:
                parts["joint"] = self._reserve_rows(("skin", node["skin"]), skinned)
            elif not skinned and (index in self._nodes.moving or morphing):
                first = self._reserve_rows(index, _JointRows([index] * len(copies), copies))
                parts["joint"] = first + np.arange(len(parts))
            if self._builder.meshes[mesh_number].morphs is not None:
                parts["weight"] = column

    def _add(self, mesh: Mesh, uv_sets: UvSets, index: int | None) -> tuple[int | None, Material]:
        def material() -> Material:
            read = self._materials[index].result()
            return fit_uv_sets(mesh, uv_sets, read, self._document.context)

        if uv_sets.keys() <= {0}:  # the mesh is complete, and need not wait for its images
            return self._builder.add_mesh(mesh), material()
        fitted = material()
        return self._builder.add_mesh(mesh), fitted

    def _reserve_rows(self, key: object, joint_rows: _JointRows) -> int:
        """Adds rows to the palette, once for each key, and returns the number of the first."""
        if key not in self._first_rows:
            self._first_rows[key] = self._rows
            self._rows += len(joint_rows.nodes)
            self._joint_rows.append(joint_rows)
        return self._first_rows[key]

    def _clip(self, animation: Json, clips: int) -> Clip:
        duration = tree.duration_of(self._document, animation)
        targets = {node: len(resting) for node, resting in self._morphed}
        rows = self._rows + sum(targets.values()) // 12  # twelve weights take a matrix's room
        self._document.context.limits.check(
            "download_bytes", clips * 2 * rows * 48, "its animations take {} bytes"
        )
        affordable = _MOST_MATRICES // (clips * max(rows, len(self._nodes.order)))
        inputs = (self._document.get("accessors", s["input"]) for s in animation["samplers"])
        keys = max((accessor["count"] for accessor in inputs), default=0)
        affordable = min(affordable, max(_MOST_IDLE_FRAMES // clips, 4 * keys))
        frames = max(min(int(np.ceil(duration * _FRAMES_A_SECOND - 1e-3)) + 1, affordable), 2)
        times = np.linspace(0, duration, frames)
        tracks, stepped = tree.sampled(self._document, animation, times, targets)
        palette = self._palette(self._nodes.posed(tracks), frames)
        weights = [np.zeros((frames, 0))] + [
            np.broadcast_to(tracks.get((node, "weights"), resting), (frames, len(resting)))
            - resting
            for node, resting in self._morphed
        ]
        changes = np.nan_to_num(np.hstack(weights).astype(np.float32))
        name = str(animation.get("name", ""))
        return Clip(name, duration, palette, changes, self._reach(palette, changes), stepped)

    def _palette(self, world: dict[int, NDArray[np.float64]], frames: int) -> NDArray[np.float32]:
        rows = [
            np.broadcast_to(world[node] @ matrix, (frames, 4, 4))[:, :3]
            for joint_rows in self._joint_rows
            for node, matrix in zip(joint_rows.nodes, joint_rows.matrices, strict=True)
        ]
        stacked = np.stack(rows, axis=1) if rows else np.zeros((frames, 0, 3, 4))
        return np.nan_to_num(stacked.astype(np.float32), posinf=0, neginf=0)

    def _reach(self, palette: NDArray[np.float32], weights: NDArray[np.float32]) -> float:
        """Returns how far any moving mesh's box strays from the model's bounds at rest."""
        if not self._builder.parts:
            return 0.0
        parts = np.concatenate(self._builder.parts)
        low, high = bounds_of_parts(parts)
        reach = 0.0
        for part in parts[parts["joint"] >= 0]:
            mesh = self._builder.meshes[part["mesh"]]
            points = mesh.positions if mesh.skin is None else mesh.skin["position"]
            margin = 0.0
            if mesh.morphs is not None:
                margin = float(
                    np.abs(mesh.morphs[..., :3]).max() * np.abs(weights).sum(axis=1).max()
                )
            joints: Any = [0] if mesh.skin is None else np.unique(mesh.skin["joints"])
            rows = palette[:, part["joint"] + np.asarray(joints, np.int64)]
            centre, half = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0) / 2 + margin
            middle, spread = rows[..., :3] @ centre + rows[..., 3], np.abs(rows[..., :3]) @ half
            reach = max(reach, (middle + spread - high).max(), (low - middle + spread).max())
        return float(reach)
