"""Which of a scene's assets are in memory: the nearest first, and only as many as fit."""

import math
import time
from collections.abc import Iterator

from worldbridge.app.asset_priority import REFS_AT_ONCE, AssetRanker, Need, Rank
from worldbridge.base.budget import Budget
from worldbridge.base.vectors import Vec3
from worldbridge.cache.client import AssetClient
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.net.urls import short_name
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.settings import StreamingSettings

_SURVEY_STRIDE = 4.0
_SURVEY_SECONDS = 2.0
_WORTH_REBUILDING = 8
"""While more assets wait to be read, no fewer renderables than this are rebuilt at once."""


class Streamer:
    """Passes a scene's needs to the cache, and what arrives back to the scene."""

    def __init__(
        self, scene: Scene, assets: AssetClient, settings: StreamingSettings | None
    ) -> None:
        self._scene, self._assets = scene, assets
        self.warnings: list[str] = []
        """New ones; whoever shows them clears the list."""
        self.failures: dict[AssetRef, str] = {}
        self._needs: dict[AssetRef, Need] = {}
        self._awaited_words: set[AssetRef] = set()
        self._survey: Iterator[None] | None = None
        self._surveyed_from: Vec3 = (0.0, 0.0, 0.0)
        self._next_survey = math.inf
        self._unweighed: set[AssetRef] = set()
        """What has arrived, but whose size no survey has seen."""
        self._room, self._growth = 0.0, 0
        """The bytes that the last survey left free, and those that have arrived since."""
        self._backlog = False
        """Its last turn may have left something undone."""
        scene.renderables.paced = True
        self.configure(settings)

    def configure(self, settings: StreamingSettings | None) -> None:
        """With None, everything is loaded, however far or large."""
        self._settings, self._stale = settings, True

    @property
    def busy(self) -> bool:
        """It has work to do that waits for nothing."""
        begun = self._backlog or self._survey is not None or self._assets.has_replies
        return begun or self._is_outdated() or not self._scene.settled

    @property
    def awaits_files(self) -> bool:
        """Lettering loads too, but a label that said so would itself be lettering."""
        return self._assets.progress.loading > len(self._awaited_words)

    def advance(self, eyes: Vec3, budget: Budget) -> None:
        """Reads the assets that have arrived, or rebuilds the renderables that waited for them."""
        began, renderables = time.perf_counter(), self._scene.renderables
        if self._scene.assets.changed:
            self._note_needs()
        if seconds := budget.grant("assets"):
            self._advance_survey(eyes, began + seconds / 2)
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

    def close(self) -> None:
        self._survey = None  # it refers back to the streamer

    def _advance_survey(self, eyes: Vec3, deadline: float) -> None:
        if self._survey is None and self._is_survey_due(eyes):
            self._survey, self._surveyed_from = self._rank(eyes), eyes
            self._stale = False
            if self._scene.settled:
                self._unweighed.clear()
        for _ in self._survey or ():
            if time.perf_counter() > deadline:
                return
        self._survey = None

    def _take_arrivals(self, deadline: float) -> None:
        self._backlog = False
        while not self._backlog and (arrival := self._assets.poll()):
            self._receive(*arrival)
            self._backlog = time.perf_counter() > deadline

    def _is_outdated(self) -> bool:
        finished = not self._assets.busy and self._scene.settled
        return self._stale or (bool(self._unweighed) and finished)

    def _is_survey_due(self, eyes: Vec3) -> bool:
        if self._is_outdated():
            return True
        moved = math.dist(eyes, self._surveyed_from) > _SURVEY_STRIDE
        return moved or time.monotonic() > self._next_survey

    def _note_needs(self) -> None:
        assets = self._scene.assets
        changed, assets.changed = assets.changed, {}
        gone, urgent = [], {}
        for ref in changed:
            if ref not in assets.owners:
                gone.append(ref)
                self._needs.pop(ref, None)
            elif ref not in self._needs:
                # A caption should not wait for a survey of the whole world.
                self._needs[ref] = Need(wanted=ref.kind == "words")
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
        need, size = self._needs[ref], size_of(result)
        self._growth, need.size = self._growth + size - need.size, size
        self._scene.assets.provide(ref, result)
        self._unweighed.add(ref)
        pause = _SURVEY_SECONDS / (8 if self._growth > self._room else 1)
        self._next_survey = min(self._next_survey, time.monotonic() + pause)

    def _ask_for(self, priorities: dict[AssetRef, float]) -> None:
        if priorities:
            self._awaited_words.update(ref for ref in priorities if ref.kind == "words")
            self._assets.want(priorities)

    def _let_go(self, refs: list[AssetRef]) -> None:
        self._awaited_words.difference_update(refs)
        self._assets.drop(refs)
        for ref in refs:
            self.failures.pop(ref, None)
            if ref in self._scene.assets.loaded:
                self._scene.assets.provide(ref, None)

    def _rank(self, eyes: Vec3) -> Iterator[None]:
        """One survey, in steps that are each much shorter than a frame."""
        self._next_survey, self._growth = math.inf, 0
        if not self._needs:
            return
        reach = self._settings.distance if self._settings else math.inf
        ranked = yield from AssetRanker(self._scene, self._needs, self._unweighed, reach).rank(eyes)
        room = self._settings.megabytes << 20 if self._settings else math.inf
        for start in range(0, len(ranked), REFS_AT_ONCE):
            room = self._admit(ranked[start : start + REFS_AT_ONCE], room)
            yield
        self._room = room

    def _admit(self, ranked: list[Rank], room: float) -> float:
        """Asks for those that fit, lets go of the others, and returns the room that is left."""
        wanted, unwanted = {}, []
        for gap, too_far, ref in ranked:
            if (need := self._needs.get(ref)) is None:
                continue
            room -= 0 if too_far else need.size
            # What the visitor stands in or on stays, whatever it costs.
            keep = not too_far and (room >= 0 or gap == 0)
            if keep and ref not in self._scene.assets.loaded and ref not in self.failures:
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
