"""Walks a glTF scene, placing its meshes and sampling its animations for the GPU."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.avatar.names import mouth_shapes
from worldbridge.cache.formats.avatar.skeletons import gltf_order, skeleton_of
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.clips import ClipBuilder, JointRows
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.gltf import nodes as tree
from worldbridge.cache.formats.gltf import vrm
from worldbridge.cache.formats.gltf.document import Document, Json, extension
from worldbridge.cache.formats.gltf.lights import read_lights
from worldbridge.cache.formats.gltf.materials import Materials
from worldbridge.cache.formats.gltf.primitives import declared_triangles, is_blank, read_mesh
from worldbridge.cache.formats.uv_sets import UvSets, fit_uv_sets
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.matrices import composed
from worldbridge.cache.types.mesh import Mesh
from worldbridge.cache.types.model import Clip, Model
from worldbridge.cache.types.skeleton import Skeleton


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
        self._clips = ClipBuilder(self._builder)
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
        avatar = self._document.context.avatar
        animations = self._document.all("animations") if self._clips.needed and not avatar else []
        lights = read_lights(self._document, self._nodes, self._builder.bring_near())
        model = self._builder.finish(
            [str(node.get("name", "")) for _, node in shown],
            [numbers.get(self._nodes.parents.get(index, -1), -1) for index, _ in shown],
            [self._clip(animation, len(animations)) for animation in animations],
        )
        return replace(model, lights=lights, skeleton=self._skeleton() if avatar else None)

    def _skeleton(self) -> Skeleton | None:
        nodes, parents = self._document.all("nodes"), self._nodes.parents
        names = {i: str(nodes[i].get("name", "")) for i in gltf_order(len(nodes), parents)}
        standard = vrm.humanoid_joints(self._document)
        return skeleton_of(self._builder, self._clips, names, parents, self._nodes.rest, standard)

    def _mouth(self, mesh: int) -> dict[int, float]:
        """Returns the weights of the mesh's morph targets that open an avatar's mouth."""
        context = self._document.context
        if not context.avatar:
            return {}
        if stated := vrm.open_mouth(self._document):
            return stated.get(mesh, {})
        extras = self._document.get("meshes", mesh).get("extras")
        names = extras.get("targetNames", ()) if isinstance(extras, dict) else ()
        return mouth_shapes([str(name) for name in names], context.mouth_shapes)

    def _primitives(self, node: Json) -> list[Json]:
        listed = self._document.get("meshes", node["mesh"])["primitives"] if "mesh" in node else []
        if not (isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
            raise AssetError(f"meshes[{node['mesh']}].primitives is not a list of objects")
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

    def _skin(self, node: Json) -> JointRows | None:
        if "skin" not in node:
            return None
        skin = self._document.get("skins", node["skin"])
        count = len(skin["joints"])
        if "inverseBindMatrices" not in skin:
            return JointRows(skin["joints"], np.tile(np.eye(4), (count, 1, 1)))
        columns = self._document.array(skin["inverseBindMatrices"])[:count].astype(np.float64)
        return JointRows(skin["joints"], columns.reshape(-1, 4, 4).transpose(0, 2, 1))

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
        column = self._clips.reserve_columns(targets if morphing else 0)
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
                    mouth=self._mouth(node["mesh"]),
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
                parts["joint"] = self._clips.reserve_rows(("skin", node["skin"]), skinned)
            elif not skinned and (index in self._nodes.moving or morphing):
                first = self._clips.reserve_rows(index, JointRows([index] * len(copies), copies))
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

    def _clip(self, animation: Json, clips: int) -> Clip:
        inputs = (self._document.get("accessors", s["input"]) for s in animation["samplers"])
        times = self._clips.times(
            tree.duration_of(self._document, animation),
            clips=clips,
            keys=max((accessor["count"] for accessor in inputs), default=0),
            nodes=len(self._nodes.order),
        )
        targets = {node: len(resting) for node, resting in self._morphed}
        tracks, stepped = tree.sampled(self._document, animation, times, targets)
        changes = (
            np.subtract(tracks.get((node, "weights"), resting), resting)
            for node, resting in self._morphed
        )
        name = str(animation.get("name", ""))
        return self._clips.clip(name, times, self._nodes.posed(tracks), changes, stepped)
