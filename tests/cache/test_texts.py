import select
from itertools import pairwise

import numpy as np
import pytest
from msgspec import json

from worldbridge.cache.client import AssetClient
from worldbridge.cache.formats.text import width_of, wrapped
from worldbridge.cache.formats.text_atlas import Typesetter
from worldbridge.cache.settings import Access
from worldbridge.cache.types.lettering import model_of_quads
from worldbridge.cache.types.reference import AssetRef, Origin, TextLayout


def ref_of(text):
    return AssetRef(json.encode(TextLayout(text, 20, 3)).decode(), "words")


def pictures_of_glyphs(model):
    (atlas,), (mesh,) = model.textures, model.meshes
    pixels = atlas.mips[0].reshape(atlas.side, atlas.side, 4)
    corners = (mesh.vertices["uv"] * atlas.side).round().astype(int).reshape(-1, 4, 2)
    return [
        pixels[top:bottom, left:right].tobytes() for _, (right, bottom), _, (left, top) in corners
    ]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assets = AssetClient(Access(), Origin())

    def load(refs):
        assets.want(dict.fromkeys(refs, 0.0))
        arrived = {}
        while assets.busy:
            if arrival := assets.poll():
                arrived[arrival[0]] = arrival[1]
            else:
                select.select([assets.descriptor], [], [], 1)
        return [arrived[ref] for ref in refs]

    yield load
    assets.close()


def test_many_texts_share_one_atlas_and_a_bad_one_costs_only_itself(load, tmp_path):
    signs = load([ref_of(f"Room {number}") for number in range(600)])
    assert len({sign.textures[0] for sign in signs}) == 1
    assert len(list(tmp_path.glob("**/baked/*"))) == 1
    good, bad, blank = load([ref_of("Room 4711"), AssetRef("{", "words"), ref_of("\u200b")])
    assert good.textures == signs[0].textures and len(good.meshes[0].faces) == 16
    assert "damaged" in bad and not blank.meshes


def test_a_text_has_the_same_glyphs_in_a_shared_atlas_as_in_its_own():
    codes = [*range(0x21, 0x7F), *range(0xC0, 0x180), *range(0x410, 0x450), *range(0x5D0, 0x5EB)]
    letters = [chr(code) for code in codes]
    layouts = [TextLayout("".join(letters[n : n + 30]), 9, 9) for n in range(0, len(codes), 20)]
    together = list(Typesetter().typeset(layouts))
    assert len({atlas for atlas, _ in together}) < len(layouts) / 4
    for layout, (atlas, quads) in zip(layouts, together, strict=True):
        ((own_atlas, own_quads),) = Typesetter().typeset([layout])
        shared, alone = model_of_quads(quads, atlas), model_of_quads(own_quads, own_atlas)
        assert (shared.meshes[0].positions == alone.meshes[0].positions).all()
        assert pictures_of_glyphs(shared) == pictures_of_glyphs(alone)


def test_each_wrapped_line_is_as_long_as_fits():
    random, words = np.random.default_rng(0), ["AV", "To", "office", "Y.", "i", "WAVY", "fl"]
    for width in random.uniform(3, 20, 100):
        lines = list(wrapped(text := " ".join(random.choice(words, 25)), width))
        assert "".join(lines) == text
        for line, following in pairwise(lines):
            assert width_of(line.rstrip()) <= width < width_of(line + following.split()[0])
