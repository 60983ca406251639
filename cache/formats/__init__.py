"""File formats. Each is told by its content, and its loader is imported when it is first met."""

from importlib import import_module

from msgspec import json

from worldbridge.cache.disk.archive import gunzipped
from worldbridge.cache.disk.baked import Asset
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import model_format
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Fetched, TextLayout


def load(ref: AssetRef, source: Fetched | None, context: LoadContext) -> Asset:
    if source is None:
        from worldbridge.cache.formats.text import model_of_text

        return model_of_text(json.decode(ref.url, type=TextLayout))
    data = gunzipped(source.read(), context.limits)
    if ref.kind == "model":
        return load_model(data, source.url, context)
    if ref.kind == "cells":
        from worldbridge.cache.processing.decompose import cells_of_model

        return cells_of_model(load_model(data, source.url, context))
    from worldbridge.cache.formats.image import load_texture

    return load_texture(data, source.url, ref, context)


def load_model(data: bytes, url: str, context: LoadContext) -> Model:
    model: Model = import_module(f"{__name__}.{model_format(data)}").load(data, url, context)
    return model
