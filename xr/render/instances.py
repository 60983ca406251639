"""A scene's entities on the GPU: a row for each slot, and an instance for each part drawn.

An entity changes model in two steps. `request` acquires the new model, which starts its upload,
and `show` rewrites the entity's instances once that is ready. `update` sends the rows of entities
that have moved.
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.types.model import Model
from worldbridge.scene_sync.graph.changes import Topic, distinct
from worldbridge.scene_sync.graph.columns import grown
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.entity_rows import CASTS, LOOPS, POSED, EntityRows
from worldbridge.xr.render.gl.buffers import Buffer
from worldbridge.xr.render.resources import layout
from worldbridge.xr.render.resources.gpu_assets import GpuAssets, Resident
from worldbridge.xr.render.resources.layout import Batch, Binding
from worldbridge.xr.render.skins import Skins


class Instances:
    """An entity keeps showing what it had until its new model is wholly on the GPU."""

    def __init__(self, scene: Scene, gpu_assets: GpuAssets, scatter: int) -> None:
        self._scene, self._gpu_assets = scene, gpu_assets
        self._changed_model = scene.track(Topic.RENDERABLE, Topic.PLAYBACK, Topic.NO_SHADOW)
        self._moved = scene.track(Topic.MOVED)
        self._entities = EntityRows(scene, scatter)
        self._instances = Buffer(Binding.INSTANCES)
        self._skins = Skins()
        self.rows = np.zeros(0, layout.INSTANCE)
        """The instances, as the GPU has them. A slot of -1 marks a free row."""
        self.count = 0
        self.blended_version = 0
        """Rises when the rows of parts that blend may have changed."""
        self.batches: set[Batch] = set()
        self.fit = np.zeros((0, 2, 3), np.float32)
        """Each slot's `Scene.fit`, as it was when the slot took the model that it shows."""
        self._playing = np.zeros((0, 4), np.float32)
        """For each slot: its clip or -1; the speed, or where its pose is; the start; the flags."""
        self._showing: NDArray[Any] = np.empty(0, object)
        self._users: Counter[Resident] = Counter()
        self._requested: dict[Model, Resident] = {}
        self._groups: list[tuple[Model, Slots]] = []
        """Each requested model, with the slots that wait for it."""

    @property
    def pending(self) -> bool:
        return bool(self._groups or self._changed_model)

    def bind(self) -> None:
        for buffer in (self._entities, self._instances, self._skins.buffer):
            buffer.bind()

    def request(self, *, urgent: bool = False) -> bool:
        """Acquires the models that entities have changed to. Returns whether any is ready."""
        scene = self._scene
        if len(self.fit) < scene.count:
            self._make_room(scene.count)
        if not self._changed_model:
            return False
        changed, waiting = self._changed_model.take(), [group for _, group in self._groups]
        if waiting and scene.info.origin.prebaked:
            # A program may replace a model faster than it uploads, and none would ever be shown.
            later = np.isin(changed, np.concatenate(waiting))
            self._changed_model.note(changed[later])
            kept, slots = self._groups, changed[~later]
        else:
            kept, slots = [], distinct([changed, *waiting])
        self._groups = kept + [
            (renderable.model, group) for renderable, group in scene.renderables.grouped(slots)
        ]
        models = [model for model, _ in self._groups]
        old = self._requested
        self._requested = {
            m: old.pop(m) if m in old else self._gpu_assets.acquire(m, urgent=urgent)
            for m in dict.fromkeys(models)
        }
        for resident in old.values():
            self._gpu_assets.release(resident)
        return any(resident.ready for resident in self._requested.values())

    def show(self) -> None:
        """Changes entities to their new models, where those are on the GPU."""
        if ready := [group for group in self._groups if self._requested[group[0]].ready]:
            self._groups = [group for group in self._groups if not self._requested[group[0]].ready]
            self._change_models(ready)

    def update(self) -> None:
        scene = self._scene
        if scene.poses and (starts := self._skins.send(scene.poses)):
            self._point_to_poses(starts)
        if self._moved:
            self._entities.send(self._moved.take(), self.fit, self._playing)

    def close(self) -> None:
        for resident in (*self._users, *self._requested.values()):
            self._gpu_assets.release(resident)
        self._scene.untrack(self._changed_model)
        self._scene.untrack(self._moved)
        for buffer in (self._entities, self._instances, self._skins.buffer):
            buffer.close()

    def _point_to_poses(self, starts: dict[int, int]) -> None:
        slots = np.fromiter(starts, np.int32)
        self._playing[slots, 1] = list(starts.values())
        self._playing[slots, 3] = self._playing[slots, 3].astype(int) | POSED
        self._moved.note(slots)

    def _make_room(self, count: int) -> None:
        self.fit, self._playing = grown(self.fit, count), grown(self._playing, count)
        self._showing = grown(self._showing, count, None)
        self._entities.reserve(len(self.fit))

    def _change_models(self, groups: list[tuple[Model, Slots]]) -> None:
        scene = self._scene
        slots = np.concatenate([group for _, group in groups])
        self._users.subtract(filter(None, before := self._showing[slots].tolist()))
        casts = ~scene.values["no_shadow"][slots].astype(bool)
        self._playing[slots] = -1, 0, 0, 0
        self._playing[slots, 3] = casts * CASTS
        residents = [self._requested[model] for model, _ in groups]
        for resident, (model, group) in zip(residents, groups, strict=True):
            if resident not in self._users:
                self._gpu_assets.acquire(model)
            self._users[resident] += len(group)
            self._showing[group] = resident
            self.batches |= resident.batches
            self._skins.show(group, model.skeleton)
            if model.clips:
                self._play(model, resident.handle, group)
        left = set(filter(None, before))
        self.blended_version += any(resident.blends for resident in (*residents, *left))
        for resident in left:
            if not self._users[resident]:
                del self._users[resident]
                self._gpu_assets.release(resident)
        for model in {model for model, _ in groups}:
            self._gpu_assets.release(self._requested.pop(model))
        self.fit[slots] = scene.fit[slots]
        self._moved.note(slots)
        spans = [(resident.parts.start, len(resident.parts)) for resident in residents]
        firsts, lengths = np.repeat(spans, [len(group) for _, group in groups], axis=0).T
        self._replace_rows(slots, firsts, lengths)

    def _play(self, model: Model, first_clip: int, slots: Slots) -> None:
        names = [clip.name for clip in model.clips]
        for slot in slots[self._scene.values["playback"][slots].astype(bool)].tolist():
            playback = self._scene.values["playback"][slot]
            number = names.index(playback.clip) if playback.clip in names else playback.clip
            if isinstance(number, int) and 0 <= number < len(names):
                self._playing[slot, :3] = first_clip + number, playback.speed, playback.start
                self._playing[slot, 3] += playback.loop * LOOPS

    def _replace_rows(self, slots: Slots, firsts: NDArray[Any], lengths: NDArray[Any]) -> None:
        leaving = np.zeros(len(self.fit) + 1, bool)
        leaving[slots] = leaving[-1] = True
        free = np.flatnonzero(leaving[self.rows["slot"][: self.count]])
        needed = int(lengths.sum())
        more = np.arange(self.count, self.count + max(needed - len(free), 0))
        changed = np.concatenate([free, more])
        if not len(changed):
            return
        self.count += len(more)
        self.rows = grown(self.rows, self.count)
        self.rows["slot"][free] = -1
        taken = changed[:needed]
        self.rows["slot"][taken] = np.repeat(slots, lengths)
        self.rows["part"][taken] = np.arange(needed) + np.repeat(
            firsts - lengths.cumsum() + lengths, lengths
        )
        self._instances.reserve(self.count * self.rows.itemsize)
        start, end = int(changed[0]), int(changed[-1]) + 1
        self._gpu_assets.staging.send(
            self.rows[start:end], self._instances, start * self.rows.itemsize
        )
