"""Loads the models in an archive, with the files that they refer to from the same archive."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote, unquote

from msgspec import structs

from worldbridge.cache.disk.archive import Archive, Tar, decompressed, gunzipped
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats import load_model
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.detect import ARCHIVE_ENDINGS, is_tar, models_among
from worldbridge.cache.formats.merge import merged
from worldbridge.cache.net import urls
from worldbridge.cache.types.material import MAP_FIELDS, TextureUse
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import Texture

_INSIDE = "package:/"
_DEEPEST = 4
"""Sites wrap an upload in a zip of their own, and the upload may hold a 3MF, which is one too."""


def load(data: bytes, url: str, context: LoadContext) -> Model:
    if not data.startswith(b"PK") and not is_tar(data):
        alone = _Inside(None, context, len(data := decompressed(data, context.limits)))
        return load_model(data, url, alone)
    archive = Tar(data, context.limits) if is_tar(data) else Archive(data, context.limits)
    inside = _Inside(archive, context, archive.size)
    names = {name.lower() for name in archive.members}
    if "_rels/.rels" in names and any(name.endswith(".model") for name in names):
        from worldbridge.cache.formats.trimesh_formats import threemf

        return threemf.load_files({n: archive.read(n) for n in archive.members}, context)
    if "manifest.xml" in names and any(name.endswith(".3dxml") for name in names):
        from worldbridge.cache.formats.trimesh_formats import threedxml

        return threedxml.load_files({n: archive.read(n) for n in archive.members}, context)
    model = _load_members(archive, inside)
    return replace(model, warnings=tuple(context.warnings))


def _load_members(archive: Archive | Tar, context: "_Inside") -> Model:
    """Loads every file of the best format. A download often has one model in several formats."""
    found = models_among(archive.members)
    if not found:
        raise AssetError("the archive holds no model in a format that Worldbridge reads")
    ending = posixpath.splitext(found[0])[1].lower()
    chosen = [name for name in found if name.lower().endswith(ending)]
    stems = {_stem(name) for name in chosen}
    others = [n for n in found if _stem(n) not in stems and not n.lower().endswith(ARCHIVE_ENDINGS)]
    if others and ending != ".fst":
        context.warn(f"it holds other models, which are not shown, such as {others[0]}")
    models, errors, triangles, parts = {}, [], 0, 0
    for name in chosen:
        try:
            data = gunzipped(archive.read(name), context.limits)
            model = load_model(data, _INSIDE + quote(name), context)
        except AssetError as error:
            errors.append(f"{name}: {error}")
            context.warn(errors[-1])
            continue
        triangles, parts = triangles + model.triangles, parts + len(model.parts)
        context.limits.check("triangles", triangles, "its models have at least {} triangles")
        context.limits.check("entities", parts, "its models have at least {} parts")
        models[name] = model
    if not models:
        raise AssetError(errors[0])
    return _with_images(merged(models, context), context)


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0].lower()


def _with_images(model: Model, context: "_Inside") -> Model:
    """Moves the archive's images into the model, since no URL leads to them from outside."""
    textures = list(model.textures)
    numbers: dict[AssetRef, int | None] = {}

    def embedded(use: TextureUse | None) -> TextureUse | None:
        if use is None or isinstance(use.source, int) or not use.source.url.startswith(_INSIDE):
            return use
        if use.source not in numbers:
            texture = _texture(use.source, context)
            numbers[use.source] = None if texture is None else len(textures)
            textures.extend([] if texture is None else [texture])
        number = numbers[use.source]
        return None if number is None else structs.replace(use, source=number)

    materials = tuple(
        structs.replace(
            material, **{name: embedded(getattr(material, name)) for name in MAP_FIELDS}
        )
        for material in model.materials
    )
    return replace(model, materials=materials, textures=tuple(textures))


def _texture(ref: AssetRef, context: "_Inside") -> Texture | None:
    from worldbridge.cache.formats.image import load_texture

    url = next((url for url in (ref.url, *ref.alternatives) if context.member_at(url)), ref.url)
    try:
        return load_texture(context.read_unpacked(url)[0], url, ref, context)
    except AssetError as error:
        name = urls.short_name(url)
        context.warn(f"{name}: {str(error).removeprefix(f'{name}: ')}")
        return None


class _Inside(LoadContext):
    """The context of a file in an archive. One that was only compressed has no archive."""

    def __init__(self, archive: Archive | Tar | None, outer: LoadContext, size: int) -> None:
        super().__init__(outer.limits, {})
        self.warnings, self._archive, self._outer = outer.warnings, archive, outer
        self.origin = outer.origin
        self._sizes: list[int] = outer._sizes if isinstance(outer, _Inside) else []
        """What this file's archives have unpacked to so far, at every depth."""
        self._depth: int = outer._depth + 1 if isinstance(outer, _Inside) else 1
        if self._depth > _DEEPEST:
            raise AssetError(f"its archives are nested more than {_DEEPEST} deep")
        self._sizes.append(size)
        self.limits.check("download_bytes", sum(self._sizes), "it unpacks to at least {} bytes")
        names = list(archive.members) if archive else []
        # Sites move an upload's images to a folder of their own, so the name alone will do.
        self._names = {urls.folded(posixpath.basename(name)): name for name in names}
        self._names |= {urls.folded(name): name for name in names}

    def member_at(self, url: str) -> str | None:
        path = urls.folded(unquote(url.removeprefix(_INSIDE)))
        return self._names.get(path) or self._names.get(posixpath.basename(path))

    def need(self, wanted: Iterable[str]) -> None:
        self._outer.need(url for url in wanted if not self._is_inside(url))

    def read(self, url: str) -> tuple[bytes, str]:
        if self._archive is None or not self._is_inside(url):
            return self._outer.read(url)
        if name := self.member_at(url):
            return self._archive.read(name), _INSIDE + quote(name)
        if isinstance(self._outer, _Inside) and self._outer.member_at(url):
            return self._outer.read(url)
        raise AssetError(f"{urls.short_name(url)}: there is no such file in the archive")

    def _is_inside(self, url: str) -> bool:
        return self._archive is not None and url.startswith(_INSIDE)
