"""A worker's two passes over large images."""

from pathlib import Path

import numpy as np
from PIL import Image

from tests.cache.kit import plain_image
from tests.cache.rigs import person
from worldbridge.cache.disk import baked
from worldbridge.cache.pipeline import messages, worker
from worldbridge.cache.settings import Access, CacheSettings
from worldbridge.cache.types.reference import AssetRef, Fetched


def test_a_large_image_comes_first_at_half_its_size_and_then_with_every_pixel(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(worker, "_LARGEST_ROUGH_IMAGE", 1024)
    stripes = np.tile(np.array([0, 200], np.uint8), (64, 1024))
    Image.fromarray(stripes).save(path := tmp_path / "stripes.png")
    access, ref = Access(cache=CacheSettings(compress_textures=False)), AssetRef("a", "colour")
    bake = messages.Bake(access, ref, "a", "b", Fetched(str(path), "a", "c"), {})
    first = worker._answer(bake)
    rough = baked.read(Path(first.path))
    last = worker._answer(messages.Refine(bake, first.name, first.path))
    refined = baked.read(Path(last.path))
    assert (first.final, rough.side, last.final, refined.side) == (False, 1024, True, 2048)
    assert rough.mips[0][400] == 100
    assert np.array_equal(refined.mips[0][: 4 * 2048 : 4], stripes[0])


def test_an_image_that_becomes_part_of_an_avatar_is_never_reduced(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_LARGEST_ROUGH_IMAGE", 64)
    file = person(material=0)
    texture = file.add("textures", source=file.add("images", uri="coat.png"))
    file.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": texture}})
    (tmp_path / "a.glb").write_bytes(file.glb())
    (tmp_path / "coat.png").write_bytes(plain_image("red", (256, 256)))
    model, coat = (Fetched(str(p), p.as_uri(), "") for p in sorted(tmp_path.glob("*.[gp]??")))
    ref = AssetRef(model.url, "avatar")
    answer = worker._answer(messages.Bake(Access(), ref, "a", "b", model, {coat.url: coat}))
    assert [texture.side for texture in baked.read(Path(answer.path)).textures] == [256]
