"""Which of a scene's assets are in memory: the nearest first, and only as many as fit."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.assets import Assets
from worldbridge.cache.baked import Asset
from worldbridge.cache.model import Model
from worldbridge.cache.reference import AssetRef
from worldbridge.cache.urls import short_name
from worldbridge.scene_sync.components.base import Vec3
from worldbridge.scene_sync.components.looks import ModelRef
from worldbridge.scene_sync.scene import Scene
from worldbridge.settings import StreamingSettings

_TINY = 0.01
"""A thing's radius over its distance, below which it may go: about one degree across."""
_LOYALTY = 0.8
"""What is loaded counts as this much nearer, so that nothing comes and goes at a boundary."""
_SURVEY_STRIDE = 4.0
_SURVEY_SECONDS = 2.0
_SLOTS_AT_ONCE = 4096
_REFS_AT_ONCE = 24


@dataclass(slots=True)
class _Need:
    wanted: bool = False
    size: int = 0
    """In bytes, once it has loaded."""
    radius: float | None = None
    """Of its largest user when it was last loaded; a placeholder may be much smaller."""


class Streamer:
    """Passes a scene's needs to the cache, and what arrives back to the scene."""

    def __init__(self, scene: Scene, assets: Assets, settings: StreamingSettings | None) -> None:
        self._scene, self._assets = scene, assets
        self.warnings: list[str] = []
        """New ones; whoever shows them clears the list."""
        self.failures: dict[AssetRef, str] = {}
        self._needs: dict[AssetRef, _Need] = {}
        self._awaited_words: set[AssetRef] = set()
        self._survey: Iterator[None] | None = None
        self._surveyed_from: Vec3 = (0.0, 0.0, 0.0)
        self._next_survey = math.inf
        self._unweighed = False
        """Something has arrived whose size no survey has seen."""
        self._backlog = False
        """Its last turn may have left something undone."""
        self.worked = False
        """In its last turn, so it will sit the next one out."""
        self.configure(settings)

    def configure(self, settings: StreamingSettings | None) -> None:
        """With None, everything is loaded, however far or large."""
        self._settings, self._stale = settings, True

    @property
    def busy(self) -> bool:
        """It has work to do that waits for nothing."""
        begun = self._backlog or self._survey is not None
        return begun or self._is_outdated() or not self._scene.forms.settled

    @property
    def awaits_files(self) -> bool:
        """Lettering loads too, but a label that said so would itself be lettering."""
        return self._assets.progress.loading > len(self._awaited_words)

    def advance(self, eyes: Vec3, seconds: float) -> None:
        """Works for about so long at most."""
        deadline = time.perf_counter() + seconds
        if self._scene.forms.changed_needs:
            self._note_needs()
        if self.worked:
            self.worked, self._backlog = False, True
            return
        if self._survey is None and self._is_survey_due(eyes):
            self._survey, self._surveyed_from = self._rank(eyes), eyes
            self._stale = False
            self._unweighed &= not self._scene.forms.settled
        if self._survey is not None:
            self.worked = True
            for _ in self._survey:
                if time.perf_counter() > deadline - seconds / 2:
                    break
            else:
                self._survey = None
        self._backlog = False
        while not self._backlog and (arrival := self._assets.poll()):
            self._receive(*arrival)
            self.worked, self._backlog = True, time.perf_counter() > deadline

    def close(self) -> None:
        self._survey = None  # it refers back to the streamer

    def _is_outdated(self) -> bool:
        finished = not self._assets.busy and self._scene.forms.settled
        return self._stale or (self._unweighed and finished)

    def _is_survey_due(self, eyes: Vec3) -> bool:
        if self._is_outdated():
            return True
        moved = math.dist(eyes, self._surveyed_from) > _SURVEY_STRIDE
        return moved or time.monotonic() > self._next_survey

    def _note_needs(self) -> None:
        forms = self._scene.forms
        changed, forms.changed_needs = forms.changed_needs, {}
        gone, urgent = [], {}
        for ref in changed:
            if not forms.holders.get(ref):
                gone.append(ref)
                self._needs.pop(ref, None)
            elif ref not in self._needs:
                # A caption should not wait for a survey of the whole world.
                self._needs[ref] = _Need(wanted=ref.kind == "words")
                if ref.kind == "words":
                    urgent[ref] = 0.0
                self._stale = True
        self._let_go(gone)
        self._ask_for(urgent)

    def _receive(self, ref: AssetRef, result: Asset | str) -> None:
        self._awaited_words.discard(ref)
        if isinstance(result, str):
            name = "text" if ref.kind == "words" else short_name(ref.url)
            self.failures[ref] = result if name in result else f"{name}: {result}"
            self.warnings.append(self.failures[ref])
            return
        self.failures.pop(ref, None)
        self.warnings += result.warnings if isinstance(result, Model) else ()
        self._needs[ref].size = size_of(result)
        self._scene.forms.provide(ref, result)
        self._unweighed = True
        self._next_survey = min(self._next_survey, time.monotonic() + _SURVEY_SECONDS / 8)

    def _ask_for(self, priorities: dict[AssetRef, float]) -> None:
        if priorities:
            self._awaited_words.update(ref for ref in priorities if ref.kind == "words")
            self._assets.want(priorities)

    def _let_go(self, refs: list[AssetRef]) -> None:
        self._awaited_words.difference_update(refs)
        self._assets.drop(refs)
        for ref in refs:
            self.failures.pop(ref, None)
            if ref in self._scene.forms.assets:
                self._scene.forms.provide(ref, None)

    def _rank(self, eyes: Vec3) -> Iterator[None]:
        """One survey, in steps that are each much shorter than a frame."""
        self._next_survey = math.inf
        if not self._needs:
            return
        refs = list(self._needs)
        distances, radii = yield from self._measure(eyes)
        ranked = []
        for number, ref in enumerate(refs):
            if need := self._needs.get(ref):
                ranked.append((*self._judge(ref, need, distances, radii), ref))
            if number % _REFS_AT_ONCE == _REFS_AT_ONCE - 1:
                yield
        # A model goes before the textures that it brings.
        ranked.sort(key=lambda entry: (entry[0], entry[2].kind != "model"))
        room = self._settings.megabytes << 20 if self._settings else math.inf
        for start in range(0, len(ranked), _REFS_AT_ONCE):
            room = self._admit(ranked[start : start + _REFS_AT_ONCE], room)
            yield

    def _measure(self, eyes: Vec3) -> Generator[None, None, tuple[list[float], list[float]]]:
        """For each form: the distance to its nearest user, and the radius of its largest."""
        scene = self._scene
        distances, radii = np.full(len(scene.forms), np.inf), np.zeros(len(scene.forms))
        for start in range(0, scene.count, _SLOTS_AT_ONCE):
            rows = slice(start, min(start + _SLOTS_AT_ONCE, scene.count))
            known = scene.placed[rows] & scene.alive[rows] & (scene.form[rows] < len(radii))
            slots = start + np.flatnonzero(known)
            origins, boxes = scene.world[slots, :, 3], scene.boxes[slots]
            corners = np.maximum(boxes[:, 1] - origins, origins - boxes[:, 0])
            np.minimum.at(distances, scene.form[slots], _lengths(origins - eyes))
            np.maximum.at(radii, scene.form[slots], _lengths(corners))
            yield
        return distances.tolist(), radii.tolist()

    def _judge(
        self, ref: AssetRef, need: _Need, distances: list[float], radii: list[float]
    ) -> tuple[float, bool]:
        """How far away its nearest user is, and whether that is too far for it to matter."""
        forms = self._scene.forms
        holders = forms.holders.get(ref, ())
        numbers = [h for h in holders if isinstance(h, int) and h < len(distances)]
        if not numbers or len(numbers) < len(holders):
            return 0.0, False
        radius = max(radii[number] for number in numbers)
        if ref.kind == "model" and any(forms[number].base is not None for number in numbers):
            need.radius = radius
        radius = max(radius, need.radius or 0.0)
        gap = max(min(distances[number] for number in numbers) - radius, 0.0)
        gap *= _LOYALTY if need.wanted else 1.0
        if need.radius is None and ref.kind == "model":
            geometries = (forms[number].recipe.geometry for number in numbers)
            if any(isinstance(g, ModelRef) and g.fit == "authored" for g in geometries):
                return gap, False  # only loading it will tell how large it is
        limit = self._settings.distance if self._settings else math.inf
        return gap, gap > max(limit, radius / _TINY)

    def _admit(self, ranked: list[tuple[float, bool, AssetRef]], room: float) -> float:
        """Asks for those that fit, lets go of the others, and returns the room that is left."""
        wanted, unwanted = {}, []
        for gap, too_far, ref in ranked:
            if (need := self._needs.get(ref)) is None:
                continue
            room -= 0 if too_far else need.size
            # What the visitor stands in or on stays, whatever it costs.
            keep = not too_far and (room >= 0 or gap == 0)
            if keep and ref not in self._scene.forms.assets and ref not in self.failures:
                wanted[ref] = min(gap, 1e12)
            elif not keep:
                unwanted += [ref] if need.wanted else []
                self._next_survey = min(self._next_survey, time.monotonic() + _SURVEY_SECONDS)
            need.wanted = keep
        self._let_go(unwanted)
        self._ask_for(wanted)
        return room


def size_of(asset: Asset) -> int:
    """About how many bytes it takes on the GPU."""
    if isinstance(asset, Model):
        meshes = sum(mesh.vertices.nbytes + mesh.indices.nbytes for mesh in asset.meshes)
        return meshes + sum(map(size_of, asset.textures))
    return sum(mip.nbytes for mip in asset.mips)


def _lengths(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths
