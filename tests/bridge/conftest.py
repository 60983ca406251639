from contextlib import ExitStack

import pytest

from tests.support.daemon import Daemon, box, write_world
from worldbridge.settings import change_setting


@pytest.fixture(autouse=True)
def private_runtime_folder(tmp_path_factory, monkeypatch):
    """Hides the user's own daemon, and any OpenXR runtime, from these tests."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("run")))
    monkeypatch.setenv("XR_RUNTIME_JSON", "/dev/null")


@pytest.fixture
def start_daemon(tmp_path, private_folders):
    change_setting("discovery.browse", False)
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Daemon(tmp_path / "daemon.log", *arguments, **options)
        )


@pytest.fixture
def one(tmp_path):
    return write_world(tmp_path / "one.world", [box(1)], name="One")
