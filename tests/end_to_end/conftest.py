import pytest

from worldbridge.settings import change_setting


@pytest.fixture(autouse=True)
def strict_runtime(monado, private_folders, monkeypatch):
    """Monado as it starts, with the validation layer and GL's debug output on."""
    monkeypatch.setenv("XR_ENABLE_API_LAYERS", "XR_APILAYER_LUNARG_core_validation")
    monkeypatch.setenv("XR_CORE_VALIDATION_EXPORT_TYPE", "text")
    monkeypatch.setenv("WORLDBRIDGE_GL_DEBUG", "1")
    change_setting("visitor.vignette", 0)
