"""A worker process, which turns fetched files into baked ones under a memory cap.

It fetches nothing, and keeps no world's settings: each job brings its files and its limits.
"""

import os
import socket
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.process import Channel
from worldbridge.cache.disk import baked
from worldbridge.cache.disk.store import Store
from worldbridge.cache.errors import EvictedError
from worldbridge.cache.formats import LOADERS, load
from worldbridge.cache.formats.context import LoadContext, NeedsFilesError
from worldbridge.cache.pipeline import messages
from worldbridge.cache.processing.optimise import is_quick_to_refine, refine
from worldbridge.cache.settings import Access
from worldbridge.cache.types.audio import Audio
from worldbridge.cache.types.material import texture_uses
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture

_LARGEST_ROUGH_IMAGE = 2048
"""At the next size an uncompressed image takes 89 MB, and a second each to make and to upload."""


def main(connection: socket.socket) -> None:
    channel = Channel(connection, messages.Preload | messages.Job)
    # Libraries print what they read, and a file's text must not reach the terminal.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    while job := channel.wait():
        if isinstance(job, messages.Preload):
            for usual in ("gltf", "image"):
                import_module(f"worldbridge.cache.formats.{usual}")
        else:
            channel.send(_answer(job))


def _answer(job: messages.Job) -> messages.Answer:
    try:
        if isinstance(job, messages.Typeset):
            from worldbridge.cache.pipeline.text_job import typeset

            return typeset(job)
        return _refine(job) if isinstance(job, messages.Refine) else _bake(job)
    except NeedsFilesError as error:
        return messages.Needs(error.urls)
    except WorldbridgeError as error:
        return messages.Refused(str(error), evicted=isinstance(error, EvictedError))
    except MemoryError:
        return messages.Refused(job.access.limits.worker_memory.exceeded)
    except Exception as error:  # whatever a damaged file makes a parser do costs only that file
        return messages.Refused(f"the file is damaged ({type(error).__name__}: {str(error)[:200]})")


def _bake(job: messages.Bake) -> messages.Baked:
    asset, final = _load(job, _LARGEST_ROUGH_IMAGE), True
    self_contained = not (job.dependencies or _has_separate_images(asset))
    optimise = LOADERS[job.ref.kind].optimise
    if optimise and not isinstance(asset, Audio) and (final := is_quick_to_refine(asset)):
        asset = refine(asset, compress=job.access.cache.compress_textures)
    name = job.self_contained_name if self_contained else job.name
    return _write(asset, name, job.access, final=final)


def _refine(job: messages.Refine) -> messages.Baked:
    asset = baked.read(Path(job.rough_path))
    if isinstance(asset, Texture) and asset.side == _LARGEST_ROUGH_IMAGE:
        asset = _load(job.bake, SIZE_CLASSES[-1])
    assert not isinstance(asset, Audio)
    asset = refine(asset, compress=job.access.cache.compress_textures)
    answer = _write(asset, job.name, job.access, final=True)
    Path(job.rough_path).unlink(missing_ok=True)
    return answer


def _load(job: messages.Bake, largest_image: int) -> baked.Asset:
    context = LoadContext(job.access.limits, job.dependencies)
    context.largest_image = largest_image
    return load(job.ref, job.source, context)


def _write(asset: baked.Asset, name: str, access: Access, *, final: bool) -> messages.Baked:
    store = Store(access.cache.megabytes)
    with store.draft(room=0) as file:
        baked.write(file, asset, lasting=final)
        path = store.keep(file, "baked", name if final else f"{name}-rough")
    return messages.Baked(name, str(path), final)


def _has_separate_images(asset: baked.Asset) -> bool:
    materials = asset.materials if isinstance(asset, Model) else ()
    return any(isinstance(use.source, AssetRef) for m in materials for use in texture_uses(m))
