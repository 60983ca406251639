import logging
import os
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.rig import remote
from worldbridge.startup.compiler import compile_all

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
    # Compiling shaders takes the software renderer most of a short test's time.
    os.environ["MESA_SHADER_CACHE_DIR"] = str(config.cache.mkdir("shaders"))
    runs_tests = config.getoption("dist", "no") == "no"  # or else it hands them to workers
    if runs_tests and "XR_RIG" not in os.environ:
        guard = Path(__file__).parent / "support/loopback"
        runpy.run_path(guard / "sitecustomize.py")
        sys.path.insert(0, str(guard))  # Worldbridge hands this on to its children
        os.environ["PYTHONPATH"] = str(guard)


def pytest_collection_modifyitems(config, items):
    """Among several workers the longest tests go first, so that none is left alone at the end."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: not item.get_closest_marker("rig"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("rig") and "XR_RIG" not in os.environ:
        pytest.skip("needs the XR rig: run scripts/test")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Some tests log text that is not Unicode, which a worker could not send with its report."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report


@pytest.fixture(scope="session")
def shared():
    """Other projects' sample data, which is kept beside the checkout and may be absent."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("other projects' sample data is not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch, pytestconfig):
    """Keeps every test away from the user's own settings, cache and bookmarks."""
    home = tmp_path_factory.mktemp("home")
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    # Or each test that runs a script would first compile the engine.
    (home / "cache").mkdir()
    (home / "cache/wasmtime").symlink_to(pytestconfig.cache.mkdir("wasmtime"))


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


@pytest.fixture(scope="session")
def compiled_kernels():
    """Before Monado starts, which would take the processor from the compilers."""
    compile_all()


@pytest.fixture
def monado(compiled_kernels, monkeypatch):
    """The rig's runtime as it starts, whatever earlier tests did to it."""
    monkeypatch.setenv("XRT_COMPOSITOR_DEFAULT_FRAMERATE", "10")  # leaves the processor to others
    monkeypatch.setenv("U_PACING_APP_USE_MIN_FRAME_PERIOD", "1")  # even after a very slow frame
    remote.service("stop")
    remote.service("start")
    yield
    remote.service("stop")  # an idle compositor still takes the processor from other tests
