"""A worker's two passes over a large image."""

from pathlib import Path

import numpy as np
from PIL import Image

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
