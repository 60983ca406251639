"""Sends the poses of all of a scene's entities in one upload."""

import numpy as np

from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.scene_sync.graph.hierarchy import Slots
from worldbridge.scene_sync.graph.poses import Block, Poses
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.resources.layout import Binding


class Skins:
    """While an entity's new model uploads, the scene poses that, so the old one holds its pose."""

    def __init__(self) -> None:
        self.buffer = StreamBuffer(Binding.POSES)
        self._shown: dict[int, Skeleton] = {}
        """The skeleton of the model that each slot shows, if that has one."""
        self._blocks: dict[int, Block] = {}
        self._held: list[Block] = []
        self._layout: dict[int, Block] | None = None
        self._version = -1

    def show(self, slots: Slots, skeleton: Skeleton | None) -> None:
        """Notes that the slots have changed to a model with this skeleton."""
        if skeleton:
            self._shown |= dict.fromkeys(slots.tolist(), skeleton)
            self._layout = None
        elif self._shown:
            for slot in self._shown.keys() & slots.tolist():
                del self._shown[slot]
                self._layout = None

    def send(self, poses: Poses) -> dict[int, int]:
        """Uploads any change. If poses have moved in the buffer, returns where each now starts."""
        starts = {} if self._layout is poses.blocks else self._lay_out(poses)
        if starts or self._version != poses.version:
            self._version, held = poses.version, [block.matrices for block in self._held]
            self.buffer.fill(np.concatenate([poses.matrices, *held]) if held else poses.matrices)
        return starts

    def _lay_out(self, poses: Poses) -> dict[int, int]:
        before, self._blocks, self._held, self._layout = self._blocks, {}, [], poses.blocks
        end = len(poses.matrices)
        for slot, skeleton in self._shown.items():
            if (block := poses.blocks.get(slot)) and block.skeleton is skeleton:
                self._blocks[slot] = block
            elif (block := before.get(slot)) and block.skeleton is skeleton:
                self._blocks[slot] = block._replace(start=end)
                self._held.append(block)
                end += len(block.matrices)
        return {slot: block.start for slot, block in self._blocks.items()}
