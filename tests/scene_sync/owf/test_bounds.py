"""What is too deep or too large is named, and never silently left out."""

import json
import uuid

import pytest

from tests.scene_sync.owf.kit import Shown, box, manifest, opened, save, visiting
from tests.support.asynchronous import asynchronous
from tests.support.scenes import scene_of, sync
from worldbridge.api import open_world
from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.owf.values import FormatError


def hang(child, parent):
    return {"ModifyEntity": {"id": child, "patch": {"parent": parent}}}


def test_an_export_5000_deep_names_the_limit(tmp_path):
    ids = [f"{{{uuid.UUID(int=n)}}}" for n in range(5001)]
    chain = [{"id": ids[n + 1], "parentID": ids[n], "type": "Box"} for n in range(5000)]
    (tmp_path / "deep.json").write_text(json.dumps({"Entities": chain, "Version": 133}))
    with open_world(tmp_path / "deep.json") as world:
        (warning,) = world.warnings
    assert "over the limit of 256 levels (limits.depth)" in warning


def test_a_chain_3000_deep_made_by_the_log_is_refused_by_name(tmp_path):
    save(tmp_path, manifest(*map(box, range(3000))))
    (tmp_path / "package.json").write_text('{"format_version": 1}')
    lines = (json.dumps({"ops": [hang(n, n + 1)]}) for n in range(2999))
    (tmp_path / "ops.jsonl").write_text("\n".join(lines))
    with pytest.raises(WorldbridgeError, match=r"3,000 levels deep.*limits\.depth"):
        opened(tmp_path)


def test_a_live_edit_that_goes_too_deep_is_warned_of_once():
    shown = Shown(manifest(*map(box, range(300))))
    scene = shown.scene()
    for first, last, count in ((0, 255, 0), (255, 256, 1), (256, 299, 1)):
        shown.world_sync.update(shown.document.apply([hang(n, n + 1) for n in range(first, last)]))
        sync(shown.publisher, scene)
        assert len(scene.warnings) == count


def test_a_parent_that_has_yet_to_arrive_is_no_cause_for_a_warning():
    scene, _ = scene_of(Entity(key=1, parent=9), Entity(key=2, parent=1))
    assert scene.warnings == [] and not scene.placed.any()


def test_instances_of_one_huge_part_are_refused_before_they_are_made():
    creations = [{"id": 1, "parts": [box(1, padding="x" * 100_000)]}]
    copies = [box(n, instance_of={"creation": 1}) for n in range(100)]
    with pytest.raises(LimitError, match=r"instances make.*limits\.download_bytes"):
        Shown(manifest(*copies, creations=creations), Limits(download_bytes=1_000_000))


def test_edits_cannot_grow_what_each_of_them_copies():
    document = Shown(manifest(box(1))).document
    for name in ("ModifyEntity", "ModifyWorld"):
        with pytest.raises(FormatError, match="over 1,000"):
            document.apply([{name: {"id": 1, "patch": {f"k{n}": 1}}} for n in range(2000)])


@asynchronous
async def test_a_local_save_that_crashes_the_reader_costs_no_later_save(tmp_path, monkeypatch):
    async with visiting(save(tmp_path, manifest(box(1, "a")))) as visit:
        with monkeypatch.context() as patch:
            patch.setattr("worldbridge.scene_sync.owf.world_sync.translate", None)
            save(tmp_path, manifest(box(1, "b")))
            await visit.until(lambda: visit.warnings)
        save(tmp_path, manifest(box(1, "c")))
        await visit.until(lambda: list(visit.entities) == ["c"])
