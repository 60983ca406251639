"""Scenes for tests, filled the way that a source fills them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from msgspec import msgpack

from worldbridge.cache.settings import Limits
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import Delta
from worldbridge.scene_sync.source.publisher import Publisher


def sync(publisher, scene, cost_limit=1 << 30):
    while publisher.pending:
        scene.apply(msgpack.decode(msgpack.encode(publisher.cut(cost_limit)), type=Delta))
    scene.update()


def scene_of(*entities, info=None):
    """A scene that holds the entities, and the publisher through which to change them."""
    publisher, scene = Publisher(Limits()), Scene()
    if info:
        publisher.describe(info)
    publisher.replace(entities)
    sync(publisher, scene)
    return scene, publisher


@contextmanager
def as_a_huge_world():
    """Lowers the sizes at which entities are packed, and at which threads share kernels."""
    with pytest.MonkeyPatch.context() as patches, ThreadPoolExecutor(2) as pool:
        patches.setattr("worldbridge.scene_sync.source.publisher._MOST_UNPACKED", 2)
        for name, value in {"_LEAST_SHARE": 1, "_THREADS": 3, "_pool": lambda: pool}.items():
            patches.setattr(f"worldbridge.base.parallel.{name}", value)
        yield
