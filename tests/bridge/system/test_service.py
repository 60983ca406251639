import configparser
import shutil
import subprocess
import sys

import pytest

from worldbridge import cli
from worldbridge.system import service


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A PATH with nothing on it, so that no test reaches the user's own service manager."""
    checkers = {name: shutil.which(name) for name in ("systemd-analyze", "desktop-file-validate")}
    monkeypatch.setenv("PATH", str(tmp_path))
    return checkers


def read(path):
    parser = configparser.RawConfigParser()
    parser.read(path)
    return parser


def pretend_systemd(folder, *, desktop_target=True):
    answer = f'[ "$2" != is-active ] || exit {0 if desktop_target else 3}'
    (folder / "systemctl").write_text(f'#!/bin/sh\necho "$*" >> {folder}/calls\n{answer}\n')
    (folder / "systemctl").chmod(0o755)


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
    entries = service.launcher_path(), service.links_path(), service.autostart_path()
    check(tools["desktop-file-validate"], *entries)
    check(tools["systemd-analyze"], "--user", "verify", service.unit_path())


def test_launchers_find_it_and_uninstalling_leaves_nothing(tools, capsys):
    cli.run(["service", "install"])
    assert "no systemd session" in capsys.readouterr().out
    entry, links = (
        read(p)["Desktop Entry"] for p in (service.launcher_path(), service.links_path())
    )
    assert "X-WiVRn-VR" in entry["Categories"].split(";")
    assert entry["X-XR-Plugin"] == "true"
    assert entry["Exec"].endswith(" view")
    assert links["Exec"].endswith(" view %u")
    assert (links["NoDisplay"], links["MimeType"]) == ("true", "x-scheme-handler/hifi;")
    assert "Categories" not in links
    assert [cli.run(["service", "uninstall"]) for _ in range(2)] == [0, 0]
    paths = (
        service.unit_path(),
        service.launcher_path(),
        service.links_path(),
        service.autostart_path(),
    )
    assert not any(path.exists() for path in paths)


def test_with_systemd_the_unit_is_enabled_and_there_is_no_autostart_entry(tools, tmp_path):
    pretend_systemd(tmp_path)
    cli.run(["service", "install"])
    assert not service.autostart_path().exists()
    cli.run(["service", "uninstall"])
    calls = (tmp_path / "calls").read_text().replace("--user ", "").splitlines()
    assert [call for call in calls if call != "show-environment"] == [
        "is-active graphical-session.target",
        "daemon-reload",
        "reenable worldbridge.service",
        "restart worldbridge.service",
        "disable --now worldbridge.service",
        "daemon-reload",
    ]


@pytest.mark.parametrize("target", ["graphical-session.target", "default.target"])
def test_the_unit_waits_for_the_desktop_if_that_has_a_target(tools, tmp_path, target):
    tied = target != "default.target"
    pretend_systemd(tmp_path, desktop_target=tied)
    cli.run(["service", "install"])
    unit = read(service.unit_path())
    assert unit["Install"]["WantedBy"] == target
    assert [unit["Unit"].get(key) for key in ("After", "PartOf")] == [target if tied else None] * 2
    check(tools["systemd-analyze"], "--user", "verify", service.unit_path())


def test_files_of_an_earlier_version_are_listed_until_they_are_installed_again(tools, tmp_path):
    assert service.outdated() == []
    cli.run(["service", "install", "--no-enable"])
    launcher = service.launcher_path()
    launcher.write_text(launcher.read_text().replace(" view\n", " view %u\n"))
    service.links_path().unlink()
    pretend_systemd(tmp_path)
    unit, entry, links = service.outdated()
    assert "'WantedBy=graphical-session.target'" in unit
    assert entry.startswith(f"{launcher} lacks 'Exec=")
    assert links.endswith("is missing")
    cli.run(["service", "install"])
    assert service.outdated() == []
