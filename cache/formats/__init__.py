"""The loaders, which turn a file's bytes into a model, a texture or a sound.

A reference's kind chooses the loader. Within a kind, the format is told from the content wherever
that is possible. Each loader is imported when it is first needed, so that a worker starts quickly.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from worldbridge.cache.disk.archive import gunzipped
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import model_format
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Fetched, Kind


class Loader(NamedTuple):
    load: Callable[[bytes, str, AssetRef, LoadContext], Asset]
    """Takes the file's bytes and its URL after redirects."""
    optimise: bool = True
    """Whether the result is then compressed and given levels of detail."""


def load(ref: AssetRef, source: Fetched, context: LoadContext) -> Asset:
    data = gunzipped(source.read(), context.limits)
    return LOADERS[ref.kind].load(data, source.url, ref, context)


def load_model(data: bytes, url: str, context: LoadContext) -> Model:
    model: Model = import_module(f"{__name__}.{model_format(data, url)}").load(data, url, context)
    return model


def _model(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    return load_model(data, url, context)


def _avatar(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    from worldbridge.cache.formats.avatar.prepare import prepare

    context.avatar = True
    context.limits.check("avatar_bytes", len(data), "the avatar is {} bytes")
    return prepare(load_model(data, url, context), context)


def _image(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    from worldbridge.cache.formats.image import load_texture

    return load_texture(data, url, ref, context, largest=context.largest_image)


def _thumbnail(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    from worldbridge.cache.formats.image import load_thumbnail

    return load_thumbnail(data, context.limits)


def _cells(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    from worldbridge.cache.processing.decompose import cells_of_model

    return cells_of_model(load_model(data, url, context))


def _sound(data: bytes, url: str, ref: AssetRef, context: LoadContext) -> Asset:
    from worldbridge.cache.formats.audio import load_audio

    return load_audio(data, context.limits)


LOADERS: dict[Kind, Loader] = {
    "model": Loader(_model),
    "avatar": Loader(_avatar),
    "colour": Loader(_image),
    "data": Loader(_image),
    "bump": Loader(_image),
    "sky": Loader(_image),
    "thumbnail": Loader(_thumbnail, optimise=False),
    "cells": Loader(_cells, optimise=False),
    "sound": Loader(_sound, optimise=False),
}
