import asyncio
import gzip
import json
import shutil
import unicodedata
import zipfile

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.scene_sync.owf.kit import box, manifest, opened, save, visiting
from tests.support.asynchronous import asynchronous
from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access
from worldbridge.scene_sync.address import DEMO_FOLDER

MODEL = {"id": 2, "name": "model", "mesh_asset": {"path": "Théière à thé.glb"}}
WORLD = manifest(box(1, "Café crème"), MODEL)
VASE = (DEMO_FOLDER / "assets/vase.glb").read_bytes()


@pytest.fixture
def folder(tmp_path):
    folder = save(tmp_path / "my été.world", WORLD)
    (folder / "assets").mkdir()
    (folder / "assets" / MODEL["mesh_asset"]["path"]).write_bytes(VASE)
    return folder


def zipped(folder, top=""):
    path = folder.with_name("packed.world")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for member in folder.rglob("*"):
            file.write(member, top + str(member.relative_to(folder)))
    return path


async def assert_whole(address):
    async with visiting(address) as visit:
        assert list(visit.entities) == ["Café crème", "model"]
        async with Fetcher(Access(), visit.session.publisher.info.origin) as fetcher:
            assert (await fetcher.fetch(visit.entities["model"].geometry.asset.url)).read() == VASE
        assert visit.warnings == []


@asynchronous
async def test_a_folder_a_manifest_and_a_zip_are_the_same_world(folder):
    await assert_whole(folder)
    await assert_whole(folder.as_uri())
    await assert_whole(folder / "manifest.json")
    await assert_whole(shutil.copy(folder / "manifest.json", folder / "draft.txt"))
    await assert_whole(zipped(folder))
    await assert_whole(zipped(folder, top="wrapped/"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@asynchronous
async def test_any_encoding_and_line_ending_is_read(folder, encoding):
    text = json.dumps(WORLD, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (folder / "manifest.json").write_bytes(text.encode(encoding))
    await assert_whole(folder)
    await assert_whole(zipped(folder))
    await assert_whole(shutil.copy(folder / "manifest.json", folder / "World.JSON"))


@asynchronous
async def test_names_may_differ_in_letter_case_and_in_how_accents_are_composed(folder):
    (model,) = (folder / "assets").iterdir()
    model.rename(model.with_name(unicodedata.normalize("NFD", model.name.upper())))
    (folder / "assets").rename(folder / "Assets")
    (folder / "manifest.json").rename(folder / "MANIFEST.JSON")
    await assert_whole(folder)
    await assert_whole(folder / "manifest.json")
    await assert_whole(folder.with_name(folder.name.upper()))
    await assert_whole(zipped(folder, top="Top/"))


@asynchronous
async def test_worlds_open_over_http(folder):
    async def moved(_):
        raise web.HTTPFound(f"/{folder.name}/manifest.json")

    zipped(folder)
    (folder / "small.json.gz").write_bytes(gzip.compress(json.dumps(WORLD).encode()))
    app = web.Application()
    app.router.add_get("/short/link", moved)
    app.router.add_static("/", folder.parent, show_index=True)
    async with TestServer(app, host="127.0.0.1") as server:
        inside = [
            f"{folder.name}{end}" for end in ("", "/", "/manifest.json?v=2", "/small.json.gz")
        ]
        for path in (*inside, "packed.world", "short/link"):
            await assert_whole(server.make_url(f"/{path}"))
        async with visiting(server.make_url(f"/{folder.name}/")) as visit:
            origin = visit.session.publisher.info.origin
        assert (origin.local, origin.folder, origin.hosts) == (False, None, ("127.0.0.1",))
        for path, reason in (("/gone.json", "404"), ("/", "HTML page")):
            with pytest.raises(WorldbridgeError, match=reason):
                await assert_whole(server.make_url(path))


@asynchronous
async def test_a_save_shows_and_a_half_written_one_does_not(folder):
    async with visiting(folder) as visit:
        before = visit.entities
        (folder / "manifest.json").write_text(json.dumps(WORLD)[:40])
        await visit.until(lambda: visit.warnings)
        assert "not valid JSON" in visit.warnings[0] and visit.entities == before

        (folder / "next").write_text(json.dumps(manifest(MODEL, box(3, "new"))))
        (folder / "next").rename(folder / "manifest.json")
        await visit.until(lambda: "new" in visit.entities)
        assert visit.entities.keys() == {"model", "new"}
        assert visit.entities["model"] == before["model"]

        (model,) = (folder / "assets").iterdir()
        model.write_bytes(VASE)
        await visit.until(lambda: visit.entities["model"] != before["model"])

        shutil.rmtree(folder)
        await asyncio.sleep(0.4)
        save(folder, manifest(box(1, "again")))
        await visit.until(lambda: list(visit.entities) == ["again"])


@asynchronous
async def test_an_obj_that_is_cut_off_is_not_shown_until_it_is_whole(tmp_path):
    whole = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    (path := tmp_path / "part.obj").write_text(whole)
    async with visiting(path) as visit:
        before = visit.entities
        path.write_text(whole[:20])
        await visit.until(lambda: visit.warnings)
        assert "cut off" in visit.warnings[0] and visit.entities == before
        path.write_text(whole)
        await visit.until(lambda: visit.entities != before)


def test_a_model_is_a_world_of_one_entity_whatever_its_file_is_called(tmp_path):
    (tmp_path / "pot.json").write_bytes(VASE)
    visit = opened(tmp_path / "pot.json")
    assert visit.session.publisher.info.sole_asset
    assert visit.entities["pot"].playback.clip == 0


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "no manifest.json"),
        ({"world.ron": "()"}, "LocalGPT room recording"),
        ({"manifest.json": ""}, "empty"),
        ({"manifest.json": "[" * 100_000}, "nested too deeply"),
        ({"manifest.json": '{"version": 4}'}, "version 4"),
        ({"manifest.json": '{"name": "an extension"}'}, "not a world manifest"),
        ({"manifest.json": "{}", "package.json": '{"format_version": 3}'}, "format is version 3"),
    ],
)
def test_what_is_not_a_world_is_refused_with_its_name_and_the_reason(tmp_path, files, reason):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(WorldbridgeError, match=f"{tmp_path.name}.*{reason}"):
        opened(tmp_path)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"<!DOCTYPE html><p>", "HTML"),
        (b"[1]", "JSON, but not"),
        (b"hello", "not a world"),
        (b"PK\x03\x04..", "damaged"),
    ],
)
def test_files_are_told_by_content(tmp_path, data, reason):
    (tmp_path / "a.glb").write_bytes(data)
    with pytest.raises(WorldbridgeError, match=reason):
        opened(tmp_path / "a.glb")


@pytest.mark.parametrize("example", ["hello-world", "forked-exploration"])
def test_format_1_folds_its_log_to_the_head_that_format_2_stores(shared, tmp_path, example):
    source = shared / "owf/examples" / example
    old = save(tmp_path / "old", json.loads((source / "snapshots/base.json").read_text()))
    (old / "ops.jsonl").write_text((source / "ops.jsonl").read_text() + '{"revision": 9, "op')
    package = json.loads((source / "package.json").read_text()) | {"format_version": 1}
    (old / "package.json").write_text(json.dumps(package))
    assert opened(old).entities == opened(source).entities
