"""Decides which of a scene's assets are in memory: the nearest first, and only as many as fit.

A ranking sorts all that the scene needs by distance. It runs a few steps in each frame, and starts
again when the needs change, the visitor moves or new sizes are known. Going down its list, the
streamer asks for assets until `streaming.megabytes` is used up, and unloads the rest.
"""

import math
import time
from collections.abc import Iterator

from worldbridge.app.asset_priority import REFS_AT_ONCE, AssetRanker, Need, Rank
from worldbridge.app.prebaked import provide_prebaked
from worldbridge.base.budget import Budget
from worldbridge.base.vectors import Vec3
from worldbridge.cache.client import AssetClient
from worldbridge.cache.disk import prebaked
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.net.urls import short_name
from worldbridge.cache.types.audio import Audio
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.settings import StreamingSettings

_RERANK_METRES = 4.0
_RERANK_SECONDS = 2.0
_OUTLINE_SECONDS = 5.0
_DERIVED = ("words", "cells")
"""The kinds of asset that show no new file, and so are no part of the progress."""
_WORTH_REBUILDING = 8
"""While more assets wait to be read, no fewer renderables than this are rebuilt at once."""


class Streamer:
    """Passes a scene's needs to the cache, and what arrives back to the scene."""

    def __init__(
        self, scene: Scene, assets: AssetClient, settings: StreamingSettings | None
    ) -> None:
        self._scene, self._assets = scene, assets
        self.warnings: list[str] = []
        """The warnings not yet shown. Whoever shows them clears the list."""
        self.failures: dict[AssetRef, str] = {}
        self._outlines: dict[AssetRef, float] = {}
        """When each failed model's outline goes, on `_shown_seconds`. The soonest is first."""
        self._shown_seconds = 0.0
        self._needs: dict[AssetRef, Need] = {}
        self._awaited_derived: set[AssetRef] = set()
        self._ranking: Iterator[None] | None = None
        self._ranked_from: Vec3 = (0.0, 0.0, 0.0)
        self._rerank_at = math.inf
        self._unmeasured: set[AssetRef] = set()
        """The assets that have arrived since their entities were last measured."""
        self._free_bytes, self._arrived_bytes = 0.0, 0
        """The bytes that the last ranking left free, and those that have arrived since."""
        self._backlog = False
        """Whether arrivals may be waiting that the last frame had no time to read."""
        self._loads_sounds = False
        scene.renderables.paced = True
        self.configure(settings)

    def configure(self, settings: StreamingSettings | None) -> None:
        """Sets the limits. With None, everything is loaded, however far or large."""
        self._settings, self._needs_changed = settings, True

    def load_sounds(self) -> None:
        """Loads sound files too from now on. Until somebody listens, they are left alone."""
        if not self._loads_sounds:
            self._loads_sounds, assets = True, self._scene.assets
            assets.changed |= dict.fromkeys(ref for ref in assets.owners if ref.kind == "sound")

    @property
    def busy(self) -> bool:
        """Whether it has work that it could do at once."""
        begun = self._backlog or self._ranking is not None or self._assets.has_replies
        return begun or self._is_outdated() or not self._scene.settled

    @property
    def awaits_files(self) -> bool:
        """Whether any file is loading. A caption that changes is no download."""
        return self._assets.progress.loading > len(self._awaited_derived)

    def advance(self, eyes: Vec3, budget: Budget) -> None:
        """Reads the assets that have arrived, or rebuilds the renderables that waited for them."""
        began, renderables = time.perf_counter(), self._scene.renderables
        if self._scene.assets.changed:
            self._note_needs()
        if seconds := budget.grant("assets"):
            self._advance_ranking(eyes, began + seconds / 2)
            self._take_arrivals(began + seconds)
        else:
            self._backlog = True
        budget.spent("assets", time.perf_counter() - began)

        began = time.perf_counter()
        if renderables.stale and (seconds := budget.grant("rebuild")):
            renderables.rebuild(until=began + seconds / 2)  # updating the scene takes the rest
            self._scene.update()
        enough = _WORTH_REBUILDING if self._backlog else 1
        budget.spent("rebuild", time.perf_counter() - began, more=renderables.stale >= enough)

    def age_outlines(self, dt: float) -> None:
        """Counts world time, and removes the outlines of models that failed a while ago."""
        self._shown_seconds += dt
        while self._outlines:
            ref, expiry = next(iter(self._outlines.items()))
            if expiry > self._shown_seconds:
                return
            del self._outlines[ref]
            if ref in self.failures:
                self._scene.assets.abandon(ref)

    def close(self) -> None:
        self._ranking = None  # it refers back to the streamer

    def _advance_ranking(self, eyes: Vec3, deadline: float) -> None:
        if self._ranking is None and self._is_ranking_due(eyes):
            self._ranking, self._ranked_from = self._rank(eyes), eyes
            self._needs_changed = False
            if self._scene.settled:
                self._unmeasured.clear()
        for _ in self._ranking or ():
            if time.perf_counter() > deadline:
                return
        self._ranking = None

    def _take_arrivals(self, deadline: float) -> None:
        self._backlog = False
        while not self._backlog and (arrival := self._assets.poll()):
            self._receive(*arrival)
            self._backlog = time.perf_counter() > deadline

    def _is_outdated(self) -> bool:
        finished = not self._assets.busy and self._scene.settled
        return self._needs_changed or (bool(self._unmeasured) and finished)

    def _is_ranking_due(self, eyes: Vec3) -> bool:
        if self._is_outdated():
            return True
        moved = math.dist(eyes, self._ranked_from) > _RERANK_METRES
        return moved or time.monotonic() > self._rerank_at

    def _note_needs(self) -> None:
        assets = self._scene.assets
        changed, assets.changed = assets.changed, {}
        gone, urgent = [], {}
        for ref in changed:
            if ref not in assets.owners:
                gone.append(ref)
                self._needs.pop(ref, None)
            elif prebaked.path_of(ref, self._scene.info.origin):
                provide_prebaked(self._scene, ref)
            elif ref not in self._needs and (self._loads_sounds or ref.kind != "sound"):
                # A caption should not wait for a ranking of the whole world.
                self._needs[ref] = Need(wanted=ref.kind == "words")
                if ref.kind == "words":
                    urgent[ref] = 0.0
                self._needs_changed = True
        self._unload(gone)
        self._request(urgent)

    def _receive(self, ref: AssetRef, result: Asset | str) -> None:
        self._awaited_derived.discard(ref)
        if isinstance(result, str):
            name = "text" if ref.kind == "words" else short_name(ref.url)
            self.failures[ref] = result if name in result else f"{name}: {result}"
            self.warnings.append(self.failures[ref])
            self._scene.assets.fail(ref)
            if ref.kind == "model":
                self._outlines.setdefault(ref, self._shown_seconds + _OUTLINE_SECONDS)
            return
        self.failures.pop(ref, None)
        if isinstance(result, Model | Audio):
            alone = ref.kind == "model" and self._scene.info.sole_asset
            named = "" if alone else f"{short_name(ref.url)}: "
            self.warnings += [named + warning for warning in result.warnings]
        need, size = self._needs[ref], size_of(result)
        self._arrived_bytes, need.size = self._arrived_bytes + size - need.size, size
        self._scene.assets.provide(ref, result, rough=self._assets.is_refining(ref))
        self._unmeasured.add(ref)
        full = self._arrived_bytes > self._free_bytes
        if full or ref.kind != "words":  # a text's size was known before it came
            pause = _RERANK_SECONDS / (8 if full else 1)
            self._rerank_at = min(self._rerank_at, time.monotonic() + pause)

    def _request(self, priorities: dict[AssetRef, float]) -> None:
        if priorities:
            self._awaited_derived.update(ref for ref in priorities if ref.kind in _DERIVED)
            self._assets.want(priorities)

    def _unload(self, refs: list[AssetRef]) -> None:
        self._awaited_derived.difference_update(refs)
        self._assets.drop(refs)
        for ref in refs:
            if self.failures.pop(ref, None) or ref in self._scene.assets.loaded:
                self._scene.assets.provide(ref, None)

    def _rank(self, eyes: Vec3) -> Iterator[None]:
        """Runs one ranking, in steps that are each much shorter than a frame."""
        self._rerank_at, self._arrived_bytes = math.inf, 0
        if not self._needs:
            return
        reach = self._settings.distance if self._settings else math.inf
        ranker = AssetRanker(self._scene, self._needs, self._unmeasured, reach)
        ranked = yield from ranker.rank(eyes)
        free = self._settings.megabytes << 20 if self._settings else math.inf
        for start in range(0, len(ranked), REFS_AT_ONCE):
            free = self._admit(ranked[start : start + REFS_AT_ONCE], free)
            yield
        self._free_bytes = free

    def _admit(self, ranked: list[Rank], free: float) -> float:
        """Asks for those that fit, unloads the others, and returns the bytes still free."""
        wanted, unwanted = {}, []
        for gap, too_far, ref in ranked:
            if (need := self._needs.get(ref)) is None:
                continue
            free -= 0 if too_far else need.size
            # What the visitor stands in or on stays, whatever it costs.
            keep = not too_far and (free >= 0 or gap == 0)
            if keep and ref not in self._scene.assets.loaded and ref not in self.failures:
                wanted[ref] = min(gap, 1e12)
            elif not keep:
                unwanted += [ref] if need.wanted else []
                self._rerank_at = min(self._rerank_at, time.monotonic() + _RERANK_SECONDS)
            need.wanted = keep
        self._unload(unwanted)
        self._request(wanted)
        return free


def size_of(asset: Asset) -> int:
    """Returns about how many bytes it takes on the GPU, or in the audio process."""
    if isinstance(asset, Audio):
        return asset.samples.nbytes
    if isinstance(asset, Model):
        meshes = sum(mesh.vertices.nbytes + mesh.indices.nbytes for mesh in asset.meshes)
        shares_atlas = asset.materials and asset.materials[0].glyphs
        return meshes + (0 if shares_atlas else sum(map(size_of, asset.textures)))
    return sum(mip.nbytes for mip in asset.mips)
