"""A worker's part in laying out texts."""

import hashlib
from functools import lru_cache
from pathlib import Path

from msgspec import json

from worldbridge.cache.disk import baked, baked_header
from worldbridge.cache.disk.store import Store, name_for
from worldbridge.cache.formats.text_atlas import Typesetter
from worldbridge.cache.pipeline import messages
from worldbridge.cache.types.reference import TextLayout
from worldbridge.cache.types.texture import Texture

_typesetter = Typesetter()


def typeset(job: messages.Typeset) -> messages.Lettered:
    """Lays out the texts, and stores each of their atlases that the cache lacks."""
    store, answer = Store(job.access.cache.megabytes), messages.Lettered([], [])
    paths: dict[Texture, Path] = {}
    layouts = (json.decode(layout, type=TextLayout) for layout in job.layouts)
    for atlas, quads in _typesetter.typeset(layouts):
        if atlas not in paths:
            if (path := store.find("baked", _name_of(atlas), baked_header.intact)) is None:
                with store.draft(room=0) as file:
                    baked.write(file, atlas)
                    path = store.keep(file, "baked", _name_of(atlas))
                answer.new_files.append(str(path))
            paths[atlas] = path
        answer.texts.append((str(paths[atlas]), quads))
    return answer


@lru_cache(maxsize=1)
def _name_of(atlas: Texture) -> str:
    return name_for(baked_header.VERSION, "glyphs", hashlib.sha256(atlas.mips[0].data).digest())
