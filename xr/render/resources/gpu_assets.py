"""The meshes, textures, materials and clips that are on the GPU. All scenes share them.

Each is counted by its users, and freed when the last one releases it. An upload is a generator
that sends a little at each step, so that it can pause when a frame's budget is spent. Whatever it
takes, it notes how to give back, so that it can also be abandoned at any step.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.material import MAP_FIELDS, Material, TextureUse
from worldbridge.cache.types.mesh import CORNERS, VERTEX, Mesh
from worldbridge.cache.types.model import Clip, Model
from worldbridge.cache.types.texture import Texture
from worldbridge.xr.render.gl.arena import Arena, Table
from worldbridge.xr.render.gl.staging import STEP_BYTES, StagingRing, bytes_of
from worldbridge.xr.render.resources import layout
from worldbridge.xr.render.resources.layout import NONE, Batch, Binding, MaterialFlags
from worldbridge.xr.render.resources.textures import PAUSE, Textures

Steps = Generator[int, None, int]
"""An upload that yields the bytes of each step, and returns a handle."""
_MODES = {
    "mask": MaterialFlags.MASK,
    "blend": MaterialFlags.BLEND,
    "add": MaterialFlags.BLEND | MaterialFlags.ADD,
    "multiply": MaterialFlags.BLEND | MaterialFlags.MULTIPLY,
}
_FIRST_ARENA_BYTES = 16 << 20
_BLEND = int(MaterialFlags.BLEND)
_WRAPS = {"repeat": 0, "clamp": 1, "mirror": 2}
_CHANNELS = {"roughness_map": 1, "metallic_map": 2}


@dataclass(eq=False)
class Resident:
    """One thing on the GPU, or on its way there."""

    key: Hashable
    handle: int = NONE
    ready: bool = False
    users: int = 0
    undo: list[Callable[[], None]] = field(default_factory=list)
    """Gives back the memory, and the other residents, that it has taken."""
    parts: range = range(0)
    """For a model: its rows of the part table."""
    batches: frozenset[Batch] = frozenset()
    blends: bool = False
    """Whether it may have triangles that must be sorted."""


class GpuAssets:
    def __init__(self, staging: StagingRing, textures: Textures) -> None:
        self.staging, self.textures = staging, textures
        self.vertices, self.indices = Arena(VERTEX.itemsize), Arena(4)
        for arena in (self.vertices, self.indices):
            arena.buffer.reserve(_FIRST_ARENA_BYTES)
        self.extras = Arena(16, Binding.EXTRAS)
        self.meshes = Table(layout.MESH, Binding.MESHES)
        self.materials = Table(layout.MATERIAL, Binding.MATERIALS)
        self.parts = Table(layout.PART, Binding.PARTS)
        self.clips = Table(layout.CLIP, Binding.CLIPS)
        self._tables = self.meshes, self.materials, self.parts, self.clips
        self._arenas = self.vertices, self.indices, self.extras, *self._tables
        self._residents: dict[Hashable, Resident] = {}
        self._queue: OrderedDict[Resident, None] = OrderedDict()
        self._uploading: tuple[Resident, Steps] | None = None
        self.finished = 0
        """How many uploads have ended. A row of a table means the same until this changes."""

    @property
    def pending(self) -> bool:
        return bool(self._queue or self._uploading)

    @property
    def allocated(self) -> int:
        return self.textures.allocated + sum(arena.buffer.size for arena in self._arenas)

    def acquire(self, thing: Model | Texture, *, urgent: bool = False) -> Resident:
        """It is `ready` after enough calls to `upload`. If `urgent`, it is the next to start."""
        resident = self._use(thing)
        if not resident.ready:
            self._queue[resident] = None
            if urgent:
                self._queue.move_to_end(resident, last=False)
        return resident

    def release(self, resident: Resident) -> None:
        resident.users -= 1
        if not resident.users:
            del self._residents[resident.key]
            self._queue.pop(resident, None)
            if self._uploading and self._uploading[0] is resident:
                self._uploading = None
            while resident.undo:
                resident.undo.pop()()

    def upload(self, most_bytes: float, seconds: float, *, pausing: bool) -> None:
        """Uploads within these limits. If `pausing`, it also stops at a `PAUSE`."""
        if not self.pending:
            return
        deadline = time.perf_counter() + seconds
        with self.staging.as_pixel_source():
            while self.pending and most_bytes > 0 and time.perf_counter() < deadline:
                if (sent := self._step()) != PAUSE:
                    most_bytes -= sent
                elif pausing:
                    break
        self._flush()

    def shrink(self) -> None:
        """Frees the ends of the buffers that nothing uses any more. It may take a long frame."""
        self._flush()
        for arena in self._arenas:
            least = _FIRST_ARENA_BYTES if arena in (self.vertices, self.indices) else 0
            arena.buffer.shrink(max(arena.top * arena.itemsize, least))

    def close(self) -> None:
        self.textures.close()
        for arena in self._arenas:
            arena.buffer.close()

    def _flush(self) -> None:
        for table in self._tables:
            table.flush(self.staging)

    def _step(self) -> int:
        """Takes one step of the current upload, or of the next. Returns the bytes that it sent."""
        if self._uploading is None:
            resident, _ = self._queue.popitem(last=False)
            self._uploading = resident, self._upload(resident)
        if (sent := next(self._uploading[1], None)) is None:
            self._uploading, self.finished = None, self.finished + 1
        return sent or 0

    def _use(self, thing: Hashable) -> Resident:
        resident = self._residents.setdefault(thing, Resident(thing))
        resident.users += 1
        return resident

    def _upload(self, resident: Resident) -> Steps:
        """Uploads it unless it is ready. Only one upload runs at a time."""
        if not resident.ready:
            match resident.key:
                case Model() as model:
                    resident.handle = yield from self._model(resident, model)
                case Mesh() as mesh:
                    resident.handle = yield from self._mesh(resident, mesh)
                case Texture() as texture:
                    resident.handle = yield from self._texture(resident, texture)
                case Clip() as clip:
                    data = np.concatenate([clip.palette.ravel(), clip.weights.ravel()])
                    resident.handle = yield from self._stream(resident, self.extras, data)
            resident.ready = True
        return resident.handle

    def _need(self, owner: Resident, thing: Mesh | Texture | Clip) -> Steps:
        resident = self._use(thing)
        owner.undo.append(partial(self.release, resident))
        return self._upload(resident)

    def _stream(self, owner: Resident, arena: Arena, array: NDArray[Any]) -> Steps:
        data = bytes_of(array)
        taken = arena.take(-(-len(data) // arena.itemsize))
        owner.undo.append(partial(arena.give_back, taken))
        for start in range(0, len(data), STEP_BYTES):
            step = data[start : start + STEP_BYTES]
            self.staging.send(step, arena.buffer, taken.start * arena.itemsize + start)
            yield len(step)
        return taken.start

    def _rows(self, owner: Resident, table: Table, rows: Any) -> range:
        taken = table.add(rows)
        owner.undo.append(partial(table.give_back, taken))
        return taken

    def _texture(self, owner: Resident, texture: Texture) -> Steps:
        # It has a layer already if a model began its upload, and was then abandoned.
        if owner.handle == NONE:
            owner.handle = self.textures.reserve(texture)
            owner.undo.append(partial(self.textures.remove, owner.handle))
        yield from self.textures.write(owner.handle, texture, self.staging)
        return owner.handle

    def _mesh(self, owner: Resident, mesh: Mesh) -> Steps:
        base = yield from self._stream(owner, self.vertices, mesh.vertices)
        first = yield from self._stream(owner, self.indices, mesh.indices)
        skin = morphs = NONE
        if mesh.skin is not None:
            skin = yield from self._stream(owner, self.extras, mesh.skin)
        if mesh.morphs is not None:
            morphs = yield from self._stream(owner, self.extras, mesh.morphs)
        starts, lengths, errors = zip(*(mesh.levels + mesh.levels[-1:] * 3)[:4], strict=True)
        targets = 0 if mesh.morphs is None else len(mesh.morphs)
        counts = len(mesh.vertices), len(mesh.levels), CORNERS[mesh.primitive]
        row = (
            [first + start for start in starts],
            lengths,
            errors,
            base,
            *counts,
            skin,
            morphs,
            targets,
            0,
        )
        return self._rows(owner, self.meshes, [row]).start

    def _model(self, owner: Resident, model: Model) -> Steps:
        """Uploads a model and all that it needs. Its handle is the row of its first clip."""
        meshes, textures, clips = [], [], []
        for mesh in model.meshes:
            meshes.append((yield from self._need(owner, mesh)))
        for texture in model.textures:
            textures.append((yield from self._need(owner, texture)))
        for clip in model.clips:
            start = yield from self._need(owner, clip)
            (low, high), (frames, rows, *_) = model.bounds, clip.palette.shape
            box = (low + high) / 2, clip.duration, (high - low) / 2 + clip.reach
            weights = start * 4 + clip.palette.size, clip.weights.shape[1]
            clips.append((*box, frames, start, rows, *weights, clip.stepped, 0))
        material_rows = [
            _material_row(material, model.textures, textures) for material in model.materials
        ]
        materials = self._rows(owner, self.materials, material_rows)
        source = model.parts
        parts = np.zeros(len(source), layout.PART)
        for name in ("matrix", "joint", "weight"):
            parts[name] = source[name]
        parts["centre"][:, :3] = (source["bounds"][:, 1] + source["bounds"][:, 0]) / 2
        parts["half"][:, :3] = (source["bounds"][:, 1] - source["bounds"][:, 0]) / 2
        parts["mesh"] = np.array(meshes, np.int32)[source["mesh"]]
        parts["material"] = source["material"] + materials.start
        owner.parts = self._rows(owner, self.parts, parts)
        material_flags = [row[2] for row in material_rows]
        owner.batches = _batches(model, material_flags)
        owner.blends = any(flags & _BLEND for flags in material_flags) and any(
            mesh.primitive == "triangles" for mesh in model.meshes
        )
        return self._rows(owner, self.clips, clips).start if clips else NONE


def _batches(model: Model, material_flags: list[int]) -> frozenset[Batch]:
    """The batches that the cull shader may put the model's parts in, unless they are mirrored."""
    found = {
        Batch.LINES if m.primitive == "lines" else Batch.POINTS
        for m in model.meshes
        if m.primitive != "triangles"
    }
    for flags in material_flags:
        plain = Batch.PLAIN + bool(flags & MaterialFlags.TWO_SIDED)
        found.add(Batch(plain + 2 * bool(flags & MaterialFlags.RICH)))
        if model.clips or model.skeleton:
            found.add(Batch(plain + 2))
    return frozenset(found)


def _material_row(
    material: Material, textures: tuple[Texture, ...], handles: list[int]
) -> tuple[Any, ...]:
    maps: list[tuple[Any, ...]] = []
    present = 0
    for bit, name in enumerate(MAP_FIELDS):
        use: TextureUse | None = getattr(material, name)
        if use is None or not isinstance(use.source, int) or handles[use.source] == NONE:
            maps.append((0, NONE, 0, 0))
            continue
        texture = textures[use.source]
        usual = 3 if name == "opacity_map" and texture.alpha != "none" else _CHANNELS.get(name, 0)
        channel = usual if use.channel is None else use.channel
        transformed = tuple(use.transform) != (1, 0, 0, 0, 1, 0)
        switches = use.uv_set, use.nearest, use.inverted, not texture.srgb, transformed
        options = _WRAPS[use.wrap[0]] | _WRAPS[use.wrap[1]] << 2 | channel << 4
        options |= sum(bool(on) << n for n, on in enumerate(switches, 6))
        maps.append((use.transform[:3], handles[use.source], use.transform[3:], options))
        present |= 1 << bit
    projection = material.projection
    conditions = (
        (MaterialFlags.UNLIT, material.unlit),
        (MaterialFlags.TWO_SIDED, material.double_sided),
        (MaterialFlags.ON_TOP | MaterialFlags.BLEND, material.on_top),
        (MaterialFlags.GLYPHS, material.glyphs),
        (MaterialFlags.HOLLOW, material.hollow),
        (MaterialFlags.PROJECTED, projection and present),
        (MaterialFlags.TRIPLANAR, projection and projection.triplanar),
        (MaterialFlags.TINTED, material.tinted),
        (MaterialFlags.RICH, present or material.waves),
        (_MODES.get(material.alpha_mode, 0), True),
    )
    flags = 0
    for flag, holds in conditions:
        flags |= int(flag) if holds else 0
    surface = (
        material.metallic,
        material.roughness,
        0.16 * material.reflectance**2,
        material.alpha_cutoff,
    )
    details = material.normal_scale, material.occlusion_strength, material.waves
    mapping = present, maps, projection.matrix if projection else 0
    return material.colour, material.emissive, flags, *surface, *details, *mapping
