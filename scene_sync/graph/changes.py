"""How code follows the scene: topics, and trackers that collect the slots that change."""

from enum import StrEnum, auto

import numpy as np

from worldbridge.scene_sync.graph.hierarchy import Slots


def distinct(batches: list[Slots]) -> Slots:
    """Returns the union of batches, each of which holds no slot twice."""
    if len(batches) < 2:
        return batches[0] if batches else np.empty(0, np.int32)
    slots = np.sort(np.concatenate(batches))
    return slots.compress(np.concatenate([[True], slots[1:] != slots[:-1]]))


class Topic(StrEnum):
    """A kind of change that a tracker can follow."""

    SERVED = auto()
    """A row arrived from the source."""
    LOCAL = auto()
    """The local transform or visibility was written, or a row may have replaced it."""
    FIT = auto()
    """The size or offset changed."""
    RENDERABLE = auto()
    """What the entity draws changed, or how that is fitted to its box."""
    MOVED = auto()
    """The world matrix, colour or fit changed, or whether the entity is drawn."""
    REMOVED = auto()

    # One for each component of `Entity`.
    GEOMETRY = auto()
    MATERIAL = auto()
    PLAYBACK = auto()
    TEXT = auto()
    LIGHT = auto()
    EMITTER = auto()
    SOUND = auto()
    ZONE = auto()
    ONLY_IN_ZONES = auto()
    OWN_VISIBILITY = auto()
    NO_SHADOW = auto()
    BILLBOARD = auto()
    MOTION = auto()
    BEHAVIOURS = auto()
    MODULATIONS = auto()
    TRIGGERS = auto()
    BODY = auto()
    BREAKABLE = auto()
    GRABBABLE = auto()
    SURFACE = auto()
    ATTACHMENT = auto()
    SCRIPTED = auto()


class ChangeTracker:
    """Collects the slots that change, until its owner takes them."""

    def __init__(self, batches: list[Slots]) -> None:
        self.batches = batches
        """Code that runs several times a frame tests this, which is faster than `__bool__`."""

    def __bool__(self) -> bool:
        return bool(self.batches)

    def note(self, slots: Slots) -> None:
        self.batches.append(slots)
        if len(self.batches) > 64:
            self.batches = [distinct(self.batches)]

    def clear(self) -> bool:
        """Forgets the changes, and returns whether there were any. It is cheaper than `take`."""
        batches, self.batches = self.batches, []
        return bool(batches)

    def take(self) -> Slots:
        batches, self.batches = self.batches, []
        return distinct(batches)
