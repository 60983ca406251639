import configparser
import shutil
import subprocess
import sys

import pytest

from worldbridge import cli, service


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A PATH with nothing on it, so that no test reaches the user's own service manager."""
    checkers = {name: shutil.which(name) for name in ("systemd-analyze", "desktop-file-validate")}
    monkeypatch.setenv("PATH", str(tmp_path))
    return checkers


def check(tool, *arguments):
    if tool is None:
        pytest.skip("needs systemd and desktop-file-utils: run scripts/test")
    done = subprocess.run([tool, *arguments], capture_output=True, text=True, check=False)
    lines = (done.stdout + done.stderr).splitlines()
    assert (done.returncode, [line for line in lines if "worldbridge" in line]) == (0, [])


@pytest.mark.parametrize("folder", ["plain", "100% à moi"])
def test_the_files_pass_their_own_checkers(tools, tmp_path, monkeypatch, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "worldbridge").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / folder / "python"))
    assert cli.run(["service", "install"]) == 0
    check(tools["desktop-file-validate"], service.launcher_path(), service.autostart_path())
    check(tools["systemd-analyze"], "--user", "verify", service.unit_path())


def test_launchers_find_it_and_uninstalling_leaves_nothing(tools, capsys):
    cli.run(["service", "install"])
    assert "no systemd session" in capsys.readouterr().out
    parser = configparser.RawConfigParser()
    parser.read(service.launcher_path())
    entry = parser["Desktop Entry"]
    assert "X-WiVRn-VR" in entry["Categories"].split(";")
    assert (entry["X-XR-Plugin"], entry["MimeType"]) == ("true", "x-scheme-handler/hifi;")
    assert [cli.run(["service", "uninstall"]) for _ in range(2)] == [0, 0]
    paths = service.unit_path(), service.launcher_path(), service.autostart_path()
    assert not any(path.exists() for path in paths)


def test_with_systemd_the_unit_is_enabled_and_there_is_no_autostart_entry(tools, tmp_path):
    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\n')
    (tmp_path / "systemctl").chmod(0o755)
    cli.run(["service", "install"])
    assert not service.autostart_path().exists()
    cli.run(["service", "uninstall"])
    calls = (tmp_path / "calls").read_text().replace("--user ", "").splitlines()
    assert [call for call in calls if call != "show-environment"] == [
        "daemon-reload",
        "enable worldbridge.service",
        "restart worldbridge.service",
        "disable --now worldbridge.service",
        "daemon-reload",
    ]
