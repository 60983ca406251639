import json
import logging
import socket
from pathlib import Path

import pytest

from tests.rig.desktops import desktop
from tests.support.daemon import run
from tests.xr.test_gpus import INTEL, NVIDIA, machine
from worldbridge.system import error_log, service
from worldbridge.system.doctor.graphics import check_binding, check_gpus
from worldbridge.system.doctor.report import redact
from worldbridge.xr.gpus import list_gpus


@pytest.fixture
def private_runtime_folder():
    """These tests want the rig's runtime."""


def examine(*arguments, **options):
    done = run("doctor", "--json", *arguments, **options)
    findings = {finding["check"]: finding for finding in json.loads(done.stdout)}
    assert all(f["remedy"] for f in findings.values() if f["result"] != "ok")
    assert arguments or done.stderr == ""
    return done.returncode, findings


@pytest.mark.rig
def test_a_wayland_desktop_is_found_fit_and_reported_without_secrets(monado, tmp_path):
    with error_log.keep_errors():
        logging.getLogger("worldbridge").warning("lost ws://room.invalid:9/s#t=SECRET: for good")
    with desktop("xwayland") as wayland:
        status, findings = examine("--report", tmp_path / "report", env=wayland.environment)
    assert "with XWayland" in findings["display"]["detail"]
    assert findings["openxr-binding"]["detail"] == "GLX"
    report = (tmp_path / "report").read_text()
    for part in (
        "numpy 2",
        "llvmpipe",
        "XDG_SESSION_TYPE=wayland",
        "Monado",
        "XR_KHR_opengl_enable",
    ):
        assert part in report
    assert "warning: lost ws://room.invalid:9/…: for good" in report
    assert "SECRET" not in report
    assert status == 0
    assert "Monado" in findings["openxr-runtime"]["detail"]
    assert "llvmpipe" in findings["opengl"]["detail"]
    assert findings["cache"]["result"] != "problem"


@pytest.mark.rig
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


@pytest.mark.rig
def test_each_fault_of_a_desktop_is_explained(tmp_path, monkeypatch):
    list(service.install(enable=False))
    launcher = service.launcher_path()
    launcher.write_text(launcher.read_text().replace(" view", " view %u"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("PYGLFW_LIBRARY_VARIANT", "wayland")
    with socket.socket(socket.AF_UNIX) as runtime:
        runtime.bind(str(tmp_path / "monado_comp_ipc"))
        runtime.listen()
        status, findings = examine()
    assert status == 0
    assert "until a headset connects" in findings["openxr-runtime"]["remedy"]
    assert findings["display"]["remedy"] == "Unset PYGLFW_LIBRARY_VARIANT."
    assert str(launcher) in findings["service"]["detail"]


@pytest.mark.parametrize(
    ("setting", "result", "words"),
    [
        ("auto", "ok", "Drawing on 0000:01:00.0"),
        ("intel", "warning", "Drawing on 0000:00:02.0"),
        ("system", "warning", "leaves it to the system"),
        ("amd", "warning", "none of this machine's GPUs"),
    ],
)
def test_two_gpus_are_explained(tmp_path, monkeypatch, setting, result, words):
    monkeypatch.delenv("LIBGL_ALWAYS_SOFTWARE", raising=False)
    finding = check_gpus(list_gpus(machine(tmp_path, INTEL, NVIDIA)), setting)
    assert finding.result == result
    assert words in finding.detail and "display.gpu" in finding.remedy


def test_a_runtime_without_egl_needs_x11():
    assert check_binding(["XR_KHR_opengl_enable"], glx=True).result == "ok"
    assert "XWayland" in check_binding(["XR_KHR_opengl_enable"], glx=False).remedy


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("at wss://relay.invalid/r/CODE/", "at wss://relay.invalid/…"),
        ("relay.invalid/r/CODE/: gone", "relay.invalid…: gone"),
        ("https://me:pa @ss@a.invalid/b.glb?sig=S: gone", "https://a.invalid/…: gone"),
        ("http://a.invalid/My Worlds/SECRET/w.json: gone\nnext", "http://a.invalid/…: gone\nnext"),
        ("https://me:pa/ss@a.invalid/b", "https:///…"),
        ("https://a.invalid/b?to=me@SECRET", "https:///…"),
        ("ws:/a.invalid:1#PIN=1234", "ws:/a.invalid:1/…"),
        ("a.invalid:1#PIN=1234: refused", "a.invalid:1…: refused"),
        ("hifi://place", "hifi://place"),
        (f"{Path.home()}/worlds/a.world", "~/worlds/a.world"),
    ],
)
def test_a_report_keeps_only_the_host_of_an_address(text, left):
    assert redact(text) == left
