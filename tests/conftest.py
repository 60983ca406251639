import logging
import os
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.rig import remote

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "rig: needs the XR rig's runtime or its private network")
    if "XR_RIG" not in os.environ:
        guard = Path(__file__).parent / "support/loopback"
        runpy.run_path(guard / "sitecustomize.py")
        sys.path.insert(0, str(guard))  # Worldbridge hands this on to its children
        os.environ["PYTHONPATH"] = str(guard)


def pytest_runtest_setup(item):
    if item.get_closest_marker("rig") and "XR_RIG" not in os.environ:
        pytest.skip("needs the XR rig: run scripts/test")


@pytest.fixture(scope="session")
def shared():
    """Other projects' sample data, which is kept beside the checkout and may be absent."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("other projects' sample data is not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's own settings, cache and bookmarks."""
    home = tmp_path_factory.mktemp("home")
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    # Compiling shaders takes the software renderer most of a short test's time.
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "shaders"))


@pytest.fixture(autouse=True)
def no_sound_devices(monkeypatch):
    """No test reaches the user's speakers or microphone. `rig/sound.py` has private ones."""
    monkeypatch.setenv("WORLDBRIDGE_NO_SOUND", "1")
    monkeypatch.setenv("PULSE_SERVER", "unix:/dev/null")
    monkeypatch.setenv("ALSOFT_DRIVERS", "pulse")


@pytest.fixture(autouse=True)
def world_warnings(caplog):
    """`inspect` turns a world's warnings off for the whole process. This undoes that afterwards."""
    caplog.set_level(logging.NOTSET, "worldbridge.app.world")


@pytest.fixture
def monado():
    """The rig's runtime as it starts, whatever earlier tests did to it."""
    remote.service("stop")
    remote.service("start")
    yield
    remote.service("stop")  # an idle compositor still takes the processor from other tests
