"""Entities for tests, and the ways in which tests open them."""

import asyncio
import json
import select
import time
import uuid

import numpy as np

from tests.support.scenes import sync
from worldbridge.cache.net.fetch import Fetcher
from worldbridge.cache.settings import Access, Limits
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.export import entities_of
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.settings import LinkSettings, OverteSettings
from worldbridge.scene_sync.source.client import SourceClient
from worldbridge.scene_sync.source.messages import Warned
from worldbridge.scene_sync.source.publisher import Publisher
from worldbridge.scene_sync.source.session import Request

EXPORTS = {
    "keeshii-world": 315,
    "inertia-ak003": 74,
    "inertia-nowhere-island": 106,
    "inertia-oxara": 103,
    "inertia-ceon": 54,
    "material-creator": 6,
}


def id_of(name):
    return f"{{{uuid.uuid5(uuid.NAMESPACE_OID, name)}}}"


def entity(name, kind="Box", **properties):
    return {"id": id_of(name), "name": name, "type": kind, **properties}


def boxes(count):
    return [entity(f"box {n}", position=[n, 0, 0]) for n in range(count)]


def exported(shared, name):
    return json.loads((shared / f"overte/worlds/{name}.json").read_text())["Entities"]


class Opened:
    """Entities translated in this process."""

    def __init__(self, *entities, base="atp:/", paths=None, **more):
        self.warnings = []
        self.publisher = Publisher(Limits(), self.warnings.append)
        context = TranslationContext(base, "hifi://here", self.warnings.append, paths or {}, **more)
        self.store = EntityStore(self.publisher, context)
        self.put(*entities)

    def put(self, *entities):
        for found in entities_of(list(entities), self.warnings.append):
            self.store.merge(*found, created=0.0)
        self.store.publish()

    def __getitem__(self, name):
        return next(e for e in self.publisher.entities.values() if e.name == name)

    def scene(self):
        sync(self.publisher, scene := Scene())
        return scene


class Visiting:
    """An address opened as the product opens it, in a process of its own."""

    def __init__(self, address, *, offline=True, record=None, limits=None, **overte):
        self.link = SourceClient(
            Request(
                address=str(address),
                access=Access(offline=offline, limits=limits or Limits()),
                link=LinkSettings(longest_retry=0.5),
                overte=OverteSettings(
                    **{"directory": "http://127.0.0.1:1", "patience": 6} | overte
                ),
                record=record and str(record),
            )
        )
        self.scene = Scene()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.link.close()

    @property
    def names(self):
        return set(self.scene.values["name"][self.scene.served_slots()])

    @property
    def warnings(self):
        return [message.text for message in self.link.received if isinstance(message, Warned)]

    def until(self, condition, seconds=40):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, (self.link.status, self.warnings)
            select.select([self.link.descriptor], [], [], 0.05)
            if delta := self.link.poll(1 << 20):
                self.scene.apply(delta)
                self.scene.update()

    def settle(self):
        self.until(lambda: self.link.status.state in ("live", "failed"))
        return self.link.status

    def fetch(self, url):
        return asyncio.run(Fetcher(Access(offline=True), self.scene.info.origin).fetch(url))


def alike(a, b):
    """Equal, but for the precision that the wire loses."""
    if hasattr(a, "__struct_fields__"):
        fields = [name for name in a.__struct_fields__ if name != "age"]
        return type(a) is type(b) and all(alike(getattr(a, n), getattr(b, n)) for n in fields)
    if isinstance(a, tuple):
        return isinstance(b, tuple) and len(a) == len(b) and all(map(alike, a, b))
    return b is not None and abs(a - b) <= 1e-4 * max(1, abs(a)) if isinstance(a, float) else a == b


def differences(scene, expected):
    """The names of the columns in which two scenes differ."""
    if scene.slots.keys() != expected.slots.keys():
        return ["entities"]
    ours, theirs = scene.served_slots(), expected.served_slots()
    arrays = ("served", "size", "offset", "colour", "visible", "parent_key")
    return [
        name
        for name in arrays
        if not np.allclose(getattr(scene, name)[ours], getattr(expected, name)[theirs], 1e-6, 1e-4)
    ] + [
        name
        for name, column in scene.values.items()
        if not all(map(alike, column[ours], expected.values[name][theirs]))
    ]
