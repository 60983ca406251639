"""File formats. Each is told by its content, and its loader is imported when it is first met."""

from importlib import import_module

from msgspec import json

from worldbridge.cache.archive import gunzipped
from worldbridge.cache.baked import Asset
from worldbridge.cache.formats.reading import Reading
from worldbridge.cache.model import Model
from worldbridge.cache.reference import AssetRef, Fetched, Words
from worldbridge.cache.sniff import model_format


def load(ref: AssetRef, source: Fetched | None, reading: Reading) -> Asset:
    if source is None:
        from worldbridge.cache.formats.words import model_of_words

        return model_of_words(json.decode(ref.url, type=Words))
    data = gunzipped(source.read(), reading.limits)
    if ref.kind == "model":
        return load_model(data, source.url, reading)
    if ref.kind == "cells":
        from worldbridge.cache.decompose import cells_of_model

        return cells_of_model(load_model(data, source.url, reading))
    from worldbridge.cache.formats.image import load_texture

    return load_texture(data, source.url, ref, reading)


def load_model(data: bytes, url: str, reading: Reading) -> Model:
    model: Model = import_module(f"{__name__}.{model_format(data)}").load(data, url, reading)
    return model
