"""A model on this machine as a world package, so that a room can serve it.

The manifest is made up: the model, a light, and a camera that faces it. The assets are the model
and the files that it refers to. They lie in a folder named for the version of its images, which
guests would not otherwise fetch again. All but the images are served from the copies that were
loaded here, so that a guest never gets half of a save.
"""

import asyncio
import math
import os
import shutil
import tempfile
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np

from worldbridge.base import maths
from worldbridge.base.model_axes import ModelAxes
from worldbridge.cache.disk.archive import gunzipped, gunzipped_head
from worldbridge.cache.disk.store import name_for
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.detect import model_format
from worldbridge.cache.json_size import check_json
from worldbridge.cache.net import urls
from worldbridge.cache.pipeline.survey import copy_of, survey
from worldbridge.cache.settings import Access, Limits
from worldbridge.cache.types.light import LUX
from worldbridge.cache.types.material import texture_uses
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.cache.types.texture import srgb_bytes
from worldbridge.scene_sync.graph.overview import FOV, arrival_at
from worldbridge.scene_sync.local import single_model
from worldbridge.scene_sync.local.file_watcher import FileWatcher
from worldbridge.scene_sync.owf.document import NEWEST_VERSION, WorldDocument
from worldbridge.scene_sync.owf.package import (
    ZIP_MARKS,
    Package,
    Zip,
    read_file,
    read_head,
    refuse_hidden,
)
from worldbridge.scene_sync.owf.values import FormatError, Raw, Warn, parse_json
from worldbridge.scene_sync.owf.world_info import AMBIENT_UNIT


def is_model(path: Path, limits: Limits) -> bool:
    """Whether a path is a model, and not a world's folder, zip or manifest."""
    if path.is_dir():
        return False
    if (head := read_head(path)).startswith(ZIP_MARKS):
        return Zip(path, limits).is_model
    try:
        if model_format(head := gunzipped_head(head), path.name) != "gltf":
            return True
        if head.startswith(b"glTF"):
            return True
        check_json(data := gunzipped(read_file(path, limits), limits), limits)
        return single_model.is_gltf(parse_json(data))
    except (AssetError, FormatError):  # reading it as a manifest will say what is wrong
        return False


class ModelPackage(Package):
    def __init__(self, path: Path, access: Access, axes: ModelAxes, watcher: FileWatcher) -> None:
        """Loads the model, and raises AssetError if it is broken."""
        super().__init__(access.limits)
        self._path, self._folder, self._axes = path, path.parent, axes
        watcher.version(self._folder, path.name)  # so that mending a broken file is noticed
        watcher.refuse_cut_off(path)
        self._copies = Path(tempfile.mkdtemp("-worldbridge"))
        remove_copies = weakref.finalize(self, shutil.rmtree, self._copies, ignore_errors=True)
        origin = Origin(folder=str(path.parent), local=True)
        loading = survey(AssetRef(path.as_uri()), access, origin, self._copies)
        try:
            with ThreadPoolExecutor(1) as thread:  # the caller may be running an event loop
                self._model, read = thread.submit(asyncio.run, loading).result()
        except Exception:
            remove_copies()  # the traceback would keep them until the next collection
            raise
        if not len(self._model.parts):
            raise AssetError("it holds nothing to draw")
        files = [name for url in read if (name := self._name_of(url))]
        images = [name for ref in _images_of(self._model) if (name := self._name_of_image(ref))]
        self._version = name_for([watcher.version(self._folder, name) for name in files])[:16]
        self._prefix = name_for([watcher.version(self._folder, name) for name in images])[:16]
        self._public = set(filter(None, map(self._find, files + images)))

    def read(self, name: str) -> bytes:
        raise AssetError("there is no such file")

    def document(self, warn: Warn) -> WorldDocument:
        single_model.warn_of_stated_axes(self._path.name, self._axes, warn)
        for warning in self._model.warnings:
            warn(warning)
        manifest = {
            "version": NEWEST_VERSION,
            "meta": {"name": self._path.stem},
            "environment": _environment(),
            "camera": self._camera(),
            "entities": [self._entity(), _sun()],
        }
        return WorldDocument.read(manifest, self._limits, warn)

    def locate(self, path: str) -> AssetRef:
        return AssetRef(self._path.as_uri(), version=self._version)

    def public_file(self, path: str, scratch: Path) -> Path:
        """Serves under any version's folder, since a guest may be one save behind."""
        found = self._find(path.partition("/")[2])
        if found is None or found not in self._public:
            raise AssetError("the model does not refer to that file")
        if found != self._path:
            refuse_hidden(found.relative_to(self._folder).parts)
        return copy if (copy := copy_of(found, self._copies)).exists() else found

    def _name_of(self, url: str) -> str | None:
        """Returns a local URL's path from the model's folder."""
        if not url.startswith("file:"):
            return None
        return os.path.relpath(unquote(urlsplit(url).path) or "/", self._folder)

    def _name_of_image(self, ref: AssetRef) -> str | None:
        """Returns the first of an image's possible places that holds it, or else the first."""
        names = list(filter(None, map(self._name_of, (ref.url, *ref.alternatives))))
        return next(filter(self._find, names), next(iter(names), None))

    def _find(self, name: str) -> Path | None:
        with suppress(AssetError):
            return urls.find_inside(self._folder, name)
        return None

    def _entity(self) -> Raw:
        return {
            "id": 1,
            "name": self._path.stem,
            "transform": {
                "rotation_degrees": [self._axes.pitch_degrees, 0.0, 0.0],
                "scale": [self._axes.scale] * 3,
            },
            "mesh_asset": {"path": f"{self._prefix}/{self._path.name}"},
            "ext-worldbridge": {"animation": True},
        }

    def _camera(self) -> Raw:
        turn = maths.from_euler_degrees((self._axes.pitch_degrees, 0.0, 0.0))
        bounds = self._model.bounds.astype(float) * self._axes.scale
        low, high = np.sort([maths.rotate(turn, corner) for corner in bounds], axis=0).tolist()
        view = arrival_at(low, high)
        return {
            "position": [float(value) for value in view.position],
            "look_at": list(maths.mix(low, high, 0.5)),
            "fov_degrees": math.degrees(FOV),
        }


def _images_of(model: Model) -> list[AssetRef]:
    sources = (use.source for material in model.materials for use in texture_uses(material))
    return [source for source in dict.fromkeys(sources) if isinstance(source, AssetRef)]


def _environment() -> Raw:
    """Returns the surroundings in which a model is shown on its own, in a manifest's terms."""
    sky, ambient = single_model.SKY, single_model.AMBIENT
    return {
        "background_color": (srgb_bytes(sky) / 255).tolist(),
        "ambient_color": (srgb_bytes(np.divide(ambient, max(ambient))) / 255).tolist(),
        "ambient_intensity": max(ambient) / AMBIENT_UNIT,
        "ext-worldbridge": {"tone_map": "neutral"},
    }


def _sun() -> Raw:
    sun = single_model.SUN
    light = {"intensity": sun.intensity / LUX, "direction": list(sun.direction)}
    return {"id": 2, "name": "Studio light", "light": {"light_type": "directional", **light}}
