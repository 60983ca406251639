"""What a release stored opens whole."""

import json
import shutil

import pytest

from tests.released.store import SITE
from tests.support.daemon import Daemon, run
from worldbridge import api
from worldbridge.scene_sync.overte import account
from worldbridge.settings import change_setting, load_settings


@pytest.fixture
def home(release, tmp_path, monkeypatch, private_folders):
    folder = shutil.copytree(release / "home", tmp_path / "home")
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(folder / name.lower()))
    return folder


def test_settings(home):
    read = load_settings()
    assert (read.link.name, read.visitor.turning, read.limits.entities) == ("Zoë", "smooth", 5000)


def test_bookmarks_survive_the_adding_of_another(home):
    path = home / "data/worldbridge/bookmarks.json"
    before = json.loads(path.read_text())["places"]
    assert run("bookmark", "add", "new", "demo").returncode == 0
    assert json.loads(path.read_text())["places"][:2] == before
    listed = json.loads(run("bookmark", "list", "--json").stdout)
    assert [place["name"] for place in listed] == ["Café", "here", "new"]


def test_the_account_still_signs_and_the_fingerprint_stays(home):
    fingerprint = (home / "data/worldbridge/overte-fingerprint").read_bytes()
    stored = account.stored_account()
    assert (stored.user, stored.directory) == ("Member", SITE)
    assert len(account.credentials_of(stored).sign(b"a token")) == 256
    assert account.fingerprint() == fingerprint


def test_the_cache_serves_a_world_whose_site_is_gone(home):
    with api.open_world(f"{SITE}/manifest.json", offline=True) as visit:
        assert [(e.name, e.triangles) for e in visit.entities()] == [("model 1", 80)]


@pytest.mark.rig
def test_the_daemon_returns_to_the_last_place(home, tmp_path):
    change_setting("cache.retries", 0)
    with Daemon(tmp_path / "log", "--no-headset") as daemon:
        world = daemon.live_world()
    assert (world.name, world.address) == ("Ball", f"{SITE}/manifest.json")
    assert world.position[0] == pytest.approx(5) == world.position[2]


def test_a_recording(release):
    with api.open_world(release / "visit.rec") as visit:
        assert [e.kind for e in visit.entities()] == ["box"] * 3
        assert visit.warnings == []
