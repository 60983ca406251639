import json

import pytest

from tests.daemon import run

pytestmark = pytest.mark.rig


@pytest.fixture
def private_runtime_folder():
    """These tests want the rig's runtime."""


def examine():
    done = run("doctor", "--json")
    findings = {finding["check"]: finding for finding in json.loads(done.stdout)}
    assert all(f["remedy"] for f in findings.values() if f["result"] != "ok")
    assert done.stderr == ""
    return done.returncode, findings


def test_the_rig_is_found_fit(monado):
    status, findings = examine()
    assert status == 0
    assert "Monado" in findings["openxr-runtime"]["detail"]
    assert "llvmpipe" in findings["opengl"]["detail"]
    assert findings["cache"]["result"] != "problem"


def test_each_fault_is_found(tmp_path, monkeypatch):
    (tmp_path / "worldbridge").mkdir()
    (tmp_path / "worldbridge/settings.toml").write_text("speed = 1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "worldbridge/settings.toml"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "/dev/null")
    status, findings = examine()
    assert status == 1
    assert {findings[check]["result"] for check in ("settings", "cache", "opengl")} == {"problem"}
    assert "is not running" in findings["openxr-runtime"]["detail"]
