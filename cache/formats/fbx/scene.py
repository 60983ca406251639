"""Walks an FBX scene, placing its meshes and sampling its animations for the GPU."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.avatar.names import mouth_shapes
from worldbridge.cache.formats.avatar.skeletons import fbx_order, skeleton_of
from worldbridge.cache.formats.builder import ModelBuilder
from worldbridge.cache.formats.clips import ClipBuilder, JointRows
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx import tree
from worldbridge.cache.formats.fbx.animation import Animation, read_animations, sample_rate
from worldbridge.cache.formats.fbx.deformers import shape_channels, shape_weights
from worldbridge.cache.formats.fbx.materials import Materials
from worldbridge.cache.formats.fbx.meshes import Geometry
from worldbridge.cache.formats.fbx.nodes import Nodes, Tracks, geometric
from worldbridge.cache.formats.fbx.objects import PERCENT, Object, connect
from worldbridge.cache.formats.fbx.omissions import omissions
from worldbridge.cache.formats.fbx.visibility import hidden_nodes
from worldbridge.cache.types.material import Material, texture_uses
from worldbridge.cache.types.model import Clip, Model
from worldbridge.cache.types.skeleton import Skeleton


def load(data: bytes, url: str, context: LoadContext) -> Model:
    return _Loader(tree.parse(data, context.limits), url, context).model()


class _Loader:
    def __init__(self, root: tree.Record, url: str, context: LoadContext) -> None:
        self._context = context
        self._objects = connect(root, context)
        self._builder = ModelBuilder(context)
        self._clips = ClipBuilder(self._builder)
        self._blender = "Blender" in str(root.child("FBXHeaderExtension").value("Creator", ""))
        self._materials = Materials(self._objects, url, self._blender, self._builder)
        self._nodes = Nodes(self._objects[0], context.limits)
        self._animations = (
            [] if context.avatar else read_animations(root, self._objects.values(), context)
        )
        targets = {target for animation in self._animations for target in animation.channels}
        self._driven = {owner for owner, _ in targets}
        self._moving = set(self._nodes.moved_by(targets))
        self._mouth: dict[Object, float] = {}
        """The weights of the blend shape channels that open an avatar's mouth."""
        if context.avatar:
            context.limits.check("avatar_joints", len(self._nodes.numbers), "it has {} joints")
            self._moving = set(self._nodes.numbers.values())
        self._geometries: dict[Object, Geometry] = {}
        self._meshes: dict[object, tuple[int | None, Material]] = {}
        self._first_columns: dict[Object, int] = {}
        self._morphing: list[Object] = []

    def model(self) -> Model:
        for found in self._objects.values():
            for warning in omissions(found):
                self._context.warn(warning)
        nodes = self._nodes.numbers
        hidden = hidden_nodes(nodes, self._objects.values(), self._blender)
        shown = [(n, source) for n in nodes if n not in hidden for source in n.all("Geometry")]
        if not shown and any(node.all("Geometry") for node in hidden):
            self._context.warn("all its meshes are hidden")
        users = Counter(source for _, source in shown)
        for node, source in shown:
            self._place(node, source)
            users[source] -= 1
            if not users[source]:
                del self._geometries[source]  # a surface takes far more memory than its meshes
        clips = [self._clip(animation) for animation in self._animations if self._clips.needed]
        model = self._builder.finish([node.name for node in nodes], self._nodes.parents, clips)
        return replace(model, skeleton=self._skeleton(model)) if self._context.avatar else model

    def _skeleton(self, model: Model) -> Skeleton | None:
        names = {node: model.node_names[node] for node in fbx_order(model.node_parents)}
        parents = dict(enumerate(model.node_parents))
        return skeleton_of(self._builder, self._clips, names, parents, self._nodes.rest, {})

    def _geometry(self, node: Object, source: Object) -> Geometry:
        if source not in self._geometries:
            if self._context.avatar:
                channels = shape_channels(source)
                shapes = mouth_shapes([one.name for one in channels], self._context.mouth_shapes)
                self._mouth |= {channels[number]: weight for number, weight in shapes.items()}
            driven = self._mouth or self._driven
            geometry = Geometry(source, node, self._nodes, driven, self._context)
            self._geometries[source] = geometry
            targets = sum(len(channel.all("Geometry")) for channel in geometry.morphing)
            self._first_columns[source] = self._clips.reserve_columns(targets)
            self._morphing += geometry.morphing
        elif self._geometries[source].skin:
            self._context.warn("the copies of a skinned mesh all stand where its bones are")
        return self._geometries[source]

    def _place(self, node: Object, source: Object) -> None:
        geometry, number = self._geometry(node, source), self._nodes.numbers[node]
        skin = geometry.skin
        # A skinned mesh follows its joints alone, and not its own node.
        if skin and node in self._driven:
            self._context.warn("a skinned mesh follows its bones, and not its own node's animation")
        joints = (
            skin.joints if skin else JointRows([number], (geometric(node) @ geometry.origin)[None])
        )
        matrix = np.eye(4) if skin else self._nodes.rest[number] @ joints.matrices
        moves = bool(geometry.morphing) or not self._moving.isdisjoint(joints.nodes)
        listed = self._material_slots(node, source)
        for slot in geometry.slots:
            chosen = listed[slot] if 0 <= slot < len(listed) else None
            material = self._materials.get(chosen, geometry.surface.uv_names)
            # Copies with different materials share a mesh, unless those need other UV sets.
            key = source, slot, material if _needs_other_uvs(material) else None
            if key not in self._meshes:
                made, fitted = geometry.mesh(slot, material, moving_skin=moves and bool(skin))
                if self._mouth and made.morphs is not None:
                    percents = (
                        (one, np.array([100 * self._mouth[one]])) for one in geometry.morphing
                    )
                    weights = np.hstack([shape_weights(*pair) for pair in percents])
                    made = replace(made, morphs=np.tensordot(weights, made.morphs, 1).astype("f4"))
                self._meshes[key] = self._builder.add_mesh(made), fitted
            mesh, fitted = self._meshes[key]
            if mesh is None:
                continue
            self._builder.expect(len(self._builder.meshes[mesh].faces))
            parts = self._builder.place(mesh, fitted if key[2] else material, matrix, number)
            if moves:
                parts["joint"] = self._clips.reserve_rows(
                    source if skin else (node, source), joints
                )
            if geometry.morphing:
                parts["weight"] = self._first_columns[source]

    def _material_slots(self, node: Object, source: Object) -> list[Object | None]:
        listed = source.record.child("DracoMesh").child("MaterialList").values
        return [self._objects.get(int(number)) for number in listed] or [*node.all("Material")]

    def _clip(self, animation: Animation) -> Clip:
        curves = animation.curves
        times = self._clips.times(
            animation.duration,
            clips=len(self._animations),
            keys=max((len(curve.times) for curve in curves), default=0),
            nodes=len(self._nodes.numbers),
            rate=sample_rate(self._objects[0]),
        )
        tracks = animation.sampled(times)
        changes = (_change(channel, tracks) for channel in self._morphing)
        stepped = all(curve.stepped for curve in curves)
        return self._clips.clip(animation.name, times, self._nodes.posed(tracks), changes, stepped)


def _needs_other_uvs(material: Material) -> bool:
    return any(use.uv_set for use in texture_uses(material))


def _change(channel: Object, tracks: Tracks) -> NDArray[np.float64]:
    """Returns how far the weights of a blend shape channel are from rest in each frame."""
    track = tracks.get((channel, PERCENT))
    return shape_weights(channel, None if track is None else track[:, 0]) - shape_weights(channel)
