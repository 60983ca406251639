import pytest

from worldbridge.settings import change_setting
from worldbridge.startup.compiler import compile_all


@pytest.fixture(autouse=True)
def strict_runtime(monado, private_folders, monkeypatch):
    """Monado as it starts, with the validation layer and GL's debug output on."""
    monkeypatch.setenv("XR_ENABLE_API_LAYERS", "XR_APILAYER_LUNARG_core_validation")
    monkeypatch.setenv("XR_CORE_VALIDATION_EXPORT_TYPE", "text")
    monkeypatch.setenv("WORLDBRIDGE_GL_DEBUG", "1")
    change_setting("visitor.vignette", 0)


@pytest.fixture
def few_frames(monkeypatch):
    """Ten a second leave the processor to the programs."""
    monkeypatch.setenv("XRT_COMPOSITOR_DEFAULT_FRAMERATE", "10")
    monkeypatch.setenv("U_PACING_APP_USE_MIN_FRAME_PERIOD", "1")  # even after a very slow frame


@pytest.fixture(scope="session")
def compiled_kernels():
    """Before Monado starts, which would take the processor from the compilers."""
    compile_all()
