"""The entities that show each person: a model, a name tag, and a bar for the level of their voice.

Our own figure is drawn first. The scene keeps it on show until the person's model is whole, and for
good if that fails, as it does whenever an entity's model is changed.
"""

import colorsys
import zlib
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from worldbridge.cache.types.material import Material, Rgba, linear_rgb
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.skeleton import Skeleton
from worldbridge.core.avatars import choosing
from worldbridge.core.avatars.columns import FIGURE, TAG, PeopleColumns, Rows
from worldbridge.core.avatars.retargeting import bind, choose_joints
from worldbridge.core.avatars.skeletons import STANDARD, RestJoints, described
from worldbridge.core.hud.captions import label
from worldbridge.scene_sync.components.entity import Entity, Peer
from worldbridge.scene_sync.components.visuals import ModelRef, Shape
from worldbridge.scene_sync.graph.changes import Topic
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.chat import as_line

_BINDINGS_A_FRAME = 6
"""How many may be copied from other people. Working out a new one takes a frame's whole share."""
_MOST_BINDINGS_KEPT = 64
_LONGEST_NAME, _LONGEST_URL = 48, 4096
_WHITE = (1.0, 1.0, 1.0, 1.0)
_LEVEL = Entity(
    geometry=Shape("quad"),
    material=Material(unlit=True),
    colour=(0.1, 0.85, 0.25, 1.0),
    no_shadow=True,
    visible=False,
)


class Bound(NamedTuple):
    """A skeleton that people send, and how it poses one model."""

    sent: RestJoints
    model: Skeleton
    binding: Any


class Figures:
    def __init__(self, scene: Scene, people: PeopleColumns) -> None:
        self._scene, self._people = scene, people
        self._redrawn = scene.track(Topic.RENDERABLE)
        self._rows: dict[int, int] = {}
        """By the figure's slot."""
        self._unbound: dict[int, None] = {}
        self._bindings: dict[tuple[object, ...], Bound] = {}
        self.bound: dict[int, Bound] = {}
        """By row."""
        self.version = 0
        """Rises whenever `bound` changes."""

    def change(self, row: int, old: Peer, new: Peer) -> None:
        """Follows a change in the roster."""
        if not self._people.has_figure[row]:
            return
        if new.model != old.model:
            self.remove(row)
        elif new.name != old.name or new.skeleton != old.skeleton:
            self._scene.write(self._people.slots[row, TAG], text=_tag(new).text)
            self._unbound[row] = None

    def remove(self, row: int) -> None:
        people = self._people
        if people.has_figure[row]:
            people.has_figure[row], people.bindings["joints"][row] = False, 0
            del self._rows[int(people.slots[row, FIGURE])]
            self._unbound.pop(row, None)
            self.bound.pop(row, None)
            self._bindings.clear()  # so that it keeps no model in memory
            self.version += 1
            for slot in people.slots[row].tolist():
                self._scene.remove_local(slot)

    def update(self, wanted: Rows) -> None:
        """Does a frame's share of giving figures to these rows, in order, and takes the rest's."""
        people, rows = self._people, np.empty(len(wanted), np.int64)
        count, having = choosing.with_new_skeleton(
            wanted, people.has_figure, people.now, people.bound_to, rows
        )
        if having < len(self._rows):
            for row in {*self._rows.values()}.difference(wanted.tolist()):
                self.remove(row)
        if count:
            self._unbound |= dict.fromkeys(rows[:count].tolist())
        if self._redrawn.batches:
            self._note_new_models()
        if having < len(wanted):
            self._add(int(wanted[people.has_figure[wanted].argmin()]))
        for row in list(self._unbound)[:_BINDINGS_A_FRAME]:
            del self._unbound[row]
            if self._bind(row):
                break

    def _note_new_models(self) -> None:
        """Finds those whose model has arrived or gone."""
        people = self._people
        for slot in self._rows.keys() & self._redrawn.take().tolist():
            row = self._rows[slot]
            skeleton = self._scene.renderables.of(slot).model.skeleton
            if row in self.bound and skeleton is not self.bound[row].model:
                people.bindings["joints"][row] = 0  # the old binding would twist the new model
                self._unbound = {row: None} | self._unbound

    def _add(self, row: int) -> None:
        scene, people = self._scene, self._people
        slot = scene.add_local(Entity(visible=False), figure())
        tag = scene.add_local(replace(_tag(people.peers[row]), visible=False))
        people.slots[row] = slot, tag, scene.add_local(_LEVEL)
        people.has_figure[row], self._rows[slot] = True, row
        self._ask_for_model(row)
        self._unbound[row] = None

    def _ask_for_model(self, row: int) -> None:
        scene, url = self._scene, self._people.peers[row].model
        scene.update()  # so that our figure is what stays on show meanwhile
        if 0 < len(url) <= _LONGEST_URL:
            scene.write(self._people.slots[row, FIGURE], geometry=ModelRef(AssetRef(url, "avatar")))
            scene.update()

    def _model_of(self, row: int) -> tuple[Model, bool]:
        """Returns the model on show, which has a skeleton, and whether it is the person's own."""
        scene, slot = self._scene, int(self._people.slots[row, FIGURE])
        if (drawn := scene.renderables.of(slot)).model.skeleton is None:
            scene.write(slot, geometry=figure())
            if drawn.base is None:  # it was unloaded, and comes back when they are nearer
                self._ask_for_model(row)
            else:
                name = _name(self._people.peers[row])
                scene.warnings.append(f"{name}'s avatar is not shown: it has no skeleton")
                scene.update()
            return figure(), False
        return drawn.model, drawn.asset is not None

    def _bind(self, row: int) -> bool:
        """Returns whether the binding had to be worked out."""
        people, (model, own) = self._people, self._model_of(row)
        peer, now = people.peers[row], people.now[row]
        count, height = people.bound_to[row] = int(now["joints"]), float(now["hips_height"])
        key = model.skeleton, peer.skeleton, count, round(height, 2)
        if new := key not in self._bindings:
            if len(self._bindings) >= _MOST_BINDINGS_KEPT:
                self._bindings.clear()
            self._bindings[key] = _bound(peer, count, height, model, own)
        sent, _, people.bindings[row] = self.bound[row] = self._bindings[key]
        self.version += 1
        if people.solved[row] != (sent is STANDARD):
            people.solved[row], people.bodies[row] = sent is STANDARD, 0
        people.rest_rotations[row, : len(sent.names)] = sent.rotations
        people.rest_hips[row], people.playheads["follow"][row] = sent.hips_frame()[1], 1.0
        self._scene.write(people.slots[row, FIGURE], colour=_WHITE if own else _colour(peer.name))
        return new


def _bound(peer: Peer, count: int, hips_height: float, model: Model, own: bool) -> Bound:
    assert model.skeleton is not None
    joints = RestJoints.of_model(model.skeleton)
    stated = described(peer.skeleton) if peer.skeleton else None
    sent = choose_joints(count, stated, joints if own else None)
    return Bound(sent, model.skeleton, bind(sent, joints, model.bounds, hips_height, own))


def _name(peer: Peer) -> str:
    return as_line(peer.name[: 2 * _LONGEST_NAME], _LONGEST_NAME)


def _tag(peer: Peer) -> Entity:
    return label(_name(peer), line=0.1, width=3.0, lines=1, on_top=False)


def _colour(name: str) -> Rgba:
    hue = zlib.crc32(name.encode(errors="replace")) / 2**32
    return (*linear_rgb(colorsys.hsv_to_rgb(hue, 0.5, 0.9)), 1.0)
