"""Makes the meshes of an FBX geometry, one for each material slot, in their rest pose."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx import deformers
from worldbridge.cache.formats.fbx.geometry import read_surface
from worldbridge.cache.formats.fbx.nodes import Nodes
from worldbridge.cache.formats.fbx.objects import Object
from worldbridge.cache.formats.origin import recentred
from worldbridge.cache.formats.polygons import welded
from worldbridge.cache.formats.skins import bind
from worldbridge.cache.formats.uv_sets import fit_uv_sets
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.mesh import Mesh, make_mesh


class Geometry:
    """A surface with its skin and blend shapes. `driven` holds the objects that clips change."""

    def __init__(
        self,
        source: Object,
        node: Object,
        nodes: Nodes,
        driven: Collection[Object],
        context: LoadContext,
    ) -> None:
        self._context = context
        self.surface = read_surface(source.record, context.limits)
        self.slots = [int(slot) for slot in np.unique(self.surface.slots)]
        self.origin = np.eye(4)
        """Puts the meshes back, if they had to be brought near their origin."""
        if not source.all("Deformer"):
            positions, self.origin = recentred(self.surface.positions)
            self.surface = replace(self.surface, positions=positions)
        self.skin: deformers.Skin | None = None
        self.morphing: list[Object] = []
        """The blend shape channels that clips change. Their shapes are the morph targets."""
        points = self.surface.control_points
        if not source.all("Deformer") or not len(self.surface.triangles):
            return
        if points is None:
            context.warn("a baked mesh lacks the numbers by which its skin or shapes would move it")
            return
        self._count = int(points.max()) + 1
        context.limits.check("triangles", self._count // 3, "a mesh has at least {} triangles")
        channels = deformers.shape_channels(source)
        self.morphing = [channel for channel in channels if channel in driven]
        self._morph_to_rest(channels, points)
        self.skin = deformers.read_skin(source, node, self._count, nodes, context)
        if self.skin:
            rest = np.array([nodes.rest[joint] for joint in self.skin.joints.nodes])
            self._joints = rest @ self.skin.joints.matrices

    def mesh(self, slot: int, material: Material, moving_skin: bool) -> tuple[Mesh, Material]:
        """Returns one slot's mesh, and the material that finds its UV sets in it."""
        surface = self.surface
        triangles = surface.triangles[surface.slots == slot]
        used = np.zeros(len(surface.positions), bool)
        used[triangles] = True
        corners: Any = slice(None)
        if not used.all():
            corners, triangles = np.flatnonzero(used), (np.cumsum(used) - 1)[triangles]
        positions, normals, colours, points = (
            None if values is None else values[corners]
            for values in (
                surface.positions,
                surface.normals,
                surface.colours,
                surface.control_points,
            )
        )
        assert positions is not None
        skin = None
        if self.skin:
            skin = self.skin.weights[points]
            positions, normals = bind(skin, positions, normals, self._joints)
            # The renderer sees that a node mirrors its mesh, but not that a joint does.
            mirrored = (np.linalg.det(self._joints) < 0)[skin["joints"][triangles[:, 0], 0]]
            triangles[mirrored] = triangles[mirrored, ::-1]
        uv_sets = {number: uvs[corners] for number, uvs in surface.uv_sets.items()}
        mesh = make_mesh(positions, triangles, normals=normals, uvs=uv_sets.get(0), colours=colours)
        if 1 in uv_sets:
            mesh.vertices["uv2"] = uv_sets[1]
        material = fit_uv_sets(mesh, uv_sets, material, self._context)
        if points is None or not (moving_skin or self.morphing):
            return mesh if surface.welded else welded(mesh), material
        mesh, kept = _welded_within_points(mesh, points)
        skin = None if skin is None else skin[kept]
        morphs = self._morphs(points[kept], normals is not None) if self.morphing else None
        return replace(mesh, skin=skin, morphs=morphs), material

    def _morph_to_rest(self, channels: list[Object], points: NDArray[Any]) -> None:
        offsets = np.zeros((self._count, 6), np.float32)
        for channel in channels:
            weights = deformers.shape_weights(channel)[0]
            for shape, weight in zip(channel.all("Geometry"), weights, strict=True):
                if weight:
                    offsets += weight * deformers.shape_offsets(channel, shape, self._count)
        if offsets.any():
            positions, normals = self.surface.positions, self.surface.normals
            self.surface = replace(
                self.surface,
                positions=positions + offsets[points, :3],
                normals=None if normals is None else normals + offsets[points, 3:],
            )

    def _morphs(self, points: NDArray[Any], has_normals: bool) -> NDArray[np.float32]:
        shapes = [
            (channel, shape) for channel in self.morphing for shape in channel.all("Geometry")
        ]
        size = len(shapes) * len(points) * 24
        self._context.limits.check("download_bytes", size, "morphs take {} bytes")
        morphs = np.empty((len(shapes), len(points), 6), np.float32)
        for morph, (channel, shape) in zip(morphs, shapes, strict=True):
            morph[:] = deformers.shape_offsets(channel, shape, self._count)[points]
        morphs[..., 3:] *= has_normals
        return morphs


def _welded_within_points(mesh: Mesh, points: NDArray[Any]) -> tuple[Mesh, NDArray[np.intp]]:
    """Welds a mesh, and returns the corners kept. Control points may part, so none merge."""
    corners = np.arange(len(points), dtype=np.uint32)
    alike = welded(replace(mesh, indices=corners)).indices
    _, kept, renumbered = np.unique(points << 32 | alike, return_index=True, return_inverse=True)
    indices = renumbered.astype(np.uint32)[mesh.indices]
    return replace(mesh, vertices=mesh.vertices[kept], indices=indices), kept
