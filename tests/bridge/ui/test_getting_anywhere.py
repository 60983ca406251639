"""The pages that lead to worlds, worked by pointing at what they show."""

import io
import os
import select
import socket
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from PIL import Image

from tests.bridge.ui.test_scripted_travel import write_export
from tests.scene_sync.overte.directory import PASSWORD, serving_directory
from tests.support.daemon import eventually, has_ended
from worldbridge.app.hosting import Hosting
from worldbridge.app.open_options import OpenOptions
from worldbridge.base.input import EditKey
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.overte.account import account_file, stored_account
from worldbridge.settings import load_settings, settings_path
from worldbridge.system.bookmarks import Bookmark
from worldbridge.system.recent import add_recent, load_recent, recent_path


@pytest.fixture
def directory():
    with serving_directory() as server:
        yield server


@pytest.fixture
def user(start, directory):
    """In the lobby, with the menu open, and the test's directory in place of Overte's."""
    user = start()
    user.app.change_setting("overte.directory", directory.url)
    user.app.change_setting("overte.stun", directory.stun)
    return user


@pytest.fixture
def neighbour():
    """A server at a private address that is not the directory's."""
    with socket.create_server(("127.0.0.2", 0)) as listener:
        yield listener


def png(colour):
    Image.new("RGB", (640, 480), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def pictures_shown(user):
    """The colour in the middle of each."""
    menu = user.ui.canvas.layer.state.panels[0]
    middles = [(quad[5] + quad[7]) / 2 for quad in menu.quads if quad[-1] < 0]
    pixels = menu.pictures and menu.pictures.pixels
    return [tuple(pixels[int(v * len(pixels)), 128, :3]) for v in middles]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_places_are_listed_with_their_pictures_and_searched(user, directory, neighbour):
    café, hidden, future, *_, gone = directory.places
    other_host = "http://{}:{}".format(*neighbour.getsockname())
    directory.pictures |= {"/red": png("red"), "/blue": png("blue"), "/bad": png("red")[:60]}
    café |= {"thumbnail": f"{directory.url}/red", "description": "Tea\x1b and\n<b>cake</b>"}
    future["thumbnail"], gone["thumbnail"] = f"{directory.url}/bad", f"{other_host}/blue"
    hidden["thumbnail"] = 7
    directory.places.append(hidden | {"name": "last", "thumbnail": f"{directory.url}/blue"})
    user.choose("Recent")
    assert not directory.asked

    user.choose("Overte")
    thumbnails = user.ui.menu._page._thumbnails
    user.until(lambda: pictures_shown(user) and thumbnails._assets.progress.failed == 2)
    names = [words for words in user.words() if words in ("Café", "future", "gone", "asleep")]
    assert (names, pictures_shown(user)) == (["future", "Café", "gone"], [(255, 0, 0)])
    assert user.sees("2 there") and user.sees("5 there, protocol not supported")
    assert user.sees("<b>cake</b>") and not user.sees("\x1b")
    assert not [path for path in directory.asked if path.endswith("/blue")]
    assert not select.select([neighbour], [], [], 0)[0]
    user.choose("future")
    assert user.sees("does not speak") and user.app.world.request is None
    user.choose(">")
    user.until(lambda: pictures_shown(user) == [(0, 0, 255)])

    user.choose("Search")
    user.type("CAKE", EditKey.ENTER)
    user.until(lambda: user.sees("Café") and "future" not in user.words())
    assert not user.ui.is_typing


def test_the_directory_is_not_asked_offline_and_its_failure_is_one_line(user, directory):
    user.app.travel.options = OpenOptions(offline=True)
    user.choose("Overte")
    assert user.sees("offline") and not directory.asked
    user.app.travel.options = OpenOptions()
    user.app.change_setting("overte.directory", f"{directory.url}/elsewhere")
    user.choose("Overte")
    user.until(lambda: user.sees('The directory said "No such thing"'))


def test_signing_in_and_out_never_shows_the_password(user, caplog, capfd):
    for words in ("Settings", "Account", "Overte user name"):
        user.choose(words)
    user.type("member", EditKey.ENTER, "wrong", EditKey.ENTER)
    user.until(lambda: user.sees("Invalid password"))
    user.ui.menu.keyboard.clipboard = lambda: PASSWORD
    for words in ("Password", "Paste"):
        user.choose(words)
    assert user.sees("•" * len(PASSWORD)) and not user.sees(PASSWORD)
    user.choose("Sign in")
    user.until(lambda: user.sees("Member"))
    assert stored_account().user == "Member"
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr()) + account_file().read_text()
    user.choose("Sign out")
    assert stored_account() is None


def test_files_are_browsed_and_a_world_is_left_and_gone_back_to(start, yard, tmp_path, monkeypatch):
    (many := tmp_path / "home" / "many").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(many.parent))
    for name in (*(f"{n:04}.glb" for n in range(10_000)), "notes.txt", ".hidden.glb", "\udcff.glb"):
        (many / name).touch()
    os.mkfifo(many / "pipe.glb")
    (many / "loop.glb").symlink_to("loop.glb")
    (many / "odd\n#pin=1.json").write_bytes(Path(yard).read_bytes())
    (many.parent / "vanishing").mkdir()
    user = start()
    user.choose("Files")
    user.until(lambda: user.sees("vanishing"))
    (many.parent / "vanishing").rmdir()
    user.choose("vanishing")
    user.until(lambda: user.sees("This folder cannot be read"))
    for words in ("Up", "many", "<"):
        user.choose(words)
    user.until(lambda: user.sees("1667 / 1667") and user.sees("its path is not UTF-8"))
    user.choose("odd #pin=1.json")
    user.until(lambda: user.app.world.arrived and user.app.world.name == "Yard")

    user.app.world.simulation.place(Pose((4.0, 1.6, 5.0)))
    user.press_menu()
    user.choose("Leave")
    user.choose("Back")
    user.until(lambda: user.app.world.arrived and user.app.world.name == "Yard")
    assert user.app.world.simulation.eyes.position[::2] == pytest.approx((4, 5))
    user.until(lambda: user.app.previous is None)


def test_an_address_is_typed_and_is_then_among_the_recent(start, yard, monkeypatch):
    monkeypatch.setenv("HOME", str(Path(yard).parent))
    user = start()
    for words in ("Address", "~/", *"yard.json"):
        user.choose(words)
    assert not user.sees("Paste")
    user.choose("Go")
    user.until(lambda: load_recent())
    user.app.leave()
    for words in ("Recent", "Yard"):
        user.choose(words)
    user.until(lambda: user.app.world.address == yard)


def test_recent_worlds_hold_no_secret():
    for address in ("ws://a.test:1#pin=1234", "https://u:pw@a.test/a", "https://a.test/?key=pw"):
        add_recent(Bookmark("", address, Pose(), OpenOptions(mappings=(("https://pw", "/"),))))
    assert [place.address for place in load_recent()] == ["https://a.test/a", "ws://a.test:1"]
    assert "pw" not in recent_path().read_text()
    for number in range(40):
        add_recent(Bookmark("", f"/{number % 35}.glb"))
    assert len({place.address for place in load_recent()}) == len(load_recent()) == 30


@pytest.mark.parametrize(
    ("stored", "left"),
    [
        (b"\0\xff", ["demo"]),
        (b'{"version": 1, "places": ' + b"[" * 100_000, ["demo"]),
        (b'{"version": 1, "places": [7, {"name": "", "address": "a"}]}', ["demo", "a"]),
        (b'{"version": 2, "places": {}}', []),
    ],
    ids=["junk", "deep", "one bad entry", "newer"],
)
def test_damaged_recent_worlds_cost_only_themselves(stored, left):
    recent_path().parent.mkdir(parents=True, exist_ok=True)
    recent_path().write_bytes(stored)
    add_recent(Bookmark("Demo", "demo"))
    assert [place.address for place in load_recent()] == left
    assert left or recent_path().read_bytes() == stored


@pytest.mark.rig  # since the room is announced by multicast
def test_a_rooms_process_is_replaced_and_a_world_that_cannot_be_hosted_says_why(start, yard):
    user = start()
    app = user.app
    app.change_setting("discovery.interface", "127.0.0.1")
    user.choose("Host")
    assert user.sees("There is no world to host")
    app.join(yard)
    user.until(lambda: app.world.arrived and user.sees("opens this world to your local network"))

    with closing(Hosting(app.world)) as hosting:
        eventually(hosting.poll)
        (first := psutil.Process(hosting.child.pid)).kill()
        eventually(lambda: has_ended(first))
        eventually(lambda: not hosting.poll() and listens(hosting.serving.port))

    Path(yard).write_text("{")
    user.choose("Open the room")
    user.until(lambda: user.sees("cannot host Yard") and user.sees("Open the room"))


def test_a_setting_applies_at_once_even_if_it_cannot_be_saved(start):
    user = start()
    for words in ("Settings", "Scripts", "Run scripts", "Quality", "Shadows"):
        user.choose(words)
    assert not (user.app.settings.scripts.enabled or user.app.settings.render.shadows)
    user.until(lambda: load_settings() == user.app.settings)
    settings_path().write_text("[")
    user.choose("Detail")
    user.until(lambda: user.sees("was not saved"))
    assert (user.app.settings.render.quality, settings_path().read_text()) == ("low", "[")


def test_turning_scripts_off_loads_the_world_again_without_them(start, tmp_path):
    script = '({preload() { Entities.addEntity({type: "Box", name: "stage"}); }})'
    user = start(write_export(tmp_path / "hall.json", script))
    app = user.app
    user.until(lambda: app.world.scene.find("stage") is not None)
    user.press_menu()
    for words in ("Settings", "Scripts", "Run scripts"):
        user.choose(words)
    user.until(lambda: app.world.scene.find("stage") is None)
    assert app.world.scene.find("hall") is not None and not app.world.scripts.active
    assert user.sees("Load this world again") and app.previous is None
