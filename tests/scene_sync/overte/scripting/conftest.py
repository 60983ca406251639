import asyncio
from functools import partial

import pytest

from tests.scene_sync.overte.scripting.harness import ScriptedWorld
from tests.scene_sync.overte.scripting.visiting import Visiting
from worldbridge.scene_sync.overte.scripting import host
from worldbridge.scene_sync.overte.scripting.process import ScriptProcess


class _Borrowed:
    """The shared process, which a world may use but not end."""

    def __init__(self, process):
        self.process, self.boot, self.tick = process, process.boot, process.tick

    def close(self):
        pass


@pytest.fixture(scope="package")
def engine():
    process = ScriptProcess()
    with asyncio.Runner() as runner:
        yield runner, _Borrowed(process)
        process.close()
        runner.run(asyncio.sleep(0))


@pytest.fixture
def scripted(engine, tmp_path, monkeypatch):
    """Opens a world, and closes the one before. `files` are written to its folder."""
    monkeypatch.setattr(host, "_GOODBYE_SECONDS", None)  # half a tick would confuse the next test
    opened = []

    def open_world(*entities, files=None, **options):
        if opened:
            opened.pop().close()
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        opened.append(ScriptedWorld(*engine, tmp_path, entities, **options))
        return opened[0]

    yield open_world
    if opened:
        opened.pop().close()


@pytest.fixture
def visit(scripted):
    """Opens a world that has a floor, with a simulated visitor in it."""
    return partial(Visiting, scripted)
