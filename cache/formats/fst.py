"""Overte's `.fst`: a text file that names the real model and may replace its materials."""

import json
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from msgspec import structs

from worldbridge.base.text import as_text
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import hifi_material, load_model
from worldbridge.cache.formats.avatar.fst_keys import AvatarKeys
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import model_format
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import MAP_FIELDS, Material, laid_over
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef


def load(data: bytes, url: str, context: LoadContext) -> Model:
    check_words(data, context.limits)
    check_json(data, context.limits)
    pairs = (line.partition("=") for line in reversed(as_text(data).splitlines()))
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    model_url = urls.resolve(url, fields["filename"])
    mapping = _mapping(fields.get("materialMap", "[]"), context)
    files = [urls.resolve(url, v.partition("#")[0]) for _, v in mapping if isinstance(v, str)]
    context.need([model_url, *files])
    content, model_url = context.read_unpacked(model_url)
    if model_format(content) == "fst":
        raise AssetError("it names another .fst file instead of a model")
    if context.avatar:
        context.limits.check("avatar_bytes", len(content), "the avatar is {} bytes")
        keys = AvatarKeys(as_text(data))
        context.mouth_shapes = keys.mouth_shapes
        model = keys.applied_to(load_model(content, model_url, context))
    else:
        model = load_model(content, model_url, context)
        if any(fields.get(angle, "").strip("-0.") for angle in ("rx", "ry", "rz")):
            context.warn("its rx, ry and rz were left out")

    materials = model.materials
    if folder := fields.get("texdir"):
        folder = urls.resolve(url, folder.rstrip("/\\") + "/")
        materials = tuple(_with_textures_in(folder, material) for material in materials)
    part_materials = [materials[number] for number in model.parts["material"]]
    for targets, value in mapping:
        try:
            layer = _layer(value, url, context)
        except AssetError as error:
            context.warn(str(error))
            continue
        for warning in layer.warnings:
            context.warn(warning)
        for target in hifi_material.targets_of(targets):
            for part, material in enumerate(part_materials):
                if target in (None, part, material.name):
                    part_materials[part] = laid_over(layer.material, layer.keep, material)
    numbers = {material: number for number, material in enumerate(dict.fromkeys(part_materials))}
    parts = model.parts.copy()
    parts["material"] = np.array([numbers[material] for material in part_materials], np.int32)
    return replace(model, materials=tuple(numbers), parts=parts, warnings=tuple(context.warnings))


def _with_textures_in(folder: str, material: Material) -> Material:
    """Looks for each separate image in the folder first, and then where the model has it."""
    maps = {}
    for field in MAP_FIELDS:
        if (use := getattr(material, field)) and isinstance(ref := use.source, AssetRef):
            name = urlsplit(ref.url).path.rpartition("/")[2]
            places = urls.resolve(folder, f"./{name}"), ref.url, *ref.alternatives
            first, *rest = dict.fromkeys(places)
            moved = structs.replace(ref, url=first, alternatives=tuple(rest))
            maps[field] = structs.replace(use, source=moved)
    return structs.replace(material, **maps)


def _mapping(text: str, context: LoadContext) -> list[tuple[str, Any]]:
    try:
        listed = json.loads(text)
        entries = listed if isinstance(listed, list) else [listed]
        return [pair for entry in entries for pair in entry.items()]
    except (ValueError, AttributeError):
        context.warn("its materialMap is not valid, and was left out")
        return []


def _layer(value: Any, url: str, context: LoadContext) -> hifi_material.MaterialLayer:
    if not isinstance(value, str):
        return hifi_material.parse(value, url)
    file, _, name = value.partition("#")
    data, base = context.read(urls.resolve(url, file))
    check_json(data, context.limits)
    return hifi_material.parse(as_text(data), base, unquote(name))
