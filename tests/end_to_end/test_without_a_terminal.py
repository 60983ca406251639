"""A first visit, from the lobby to a vase thrown before a guest, with only the controllers.

The control socket and the frame's words are used only to watch.
"""

import math
import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.end_to_end import watching as see
from tests.end_to_end.meeting import FLOOR, SETTINGS, WALL, Guest
from tests.end_to_end.wearer import wearer_of_a_daemon
from tests.rig import remote
from tests.scene_sync.overte.directory import serving_directory
from tests.support.daemon import box, model, write_world
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.control import client
from worldbridge.control.messages import Inspect
from worldbridge.scene_sync.address import DEMO_FOLDER
from worldbridge.settings import change_setting
from worldbridge.system.bookmarks import load_bookmarks
from worldbridge.system.recent import load_recent

pytestmark = [pytest.mark.rig, pytest.mark.timeout(900)]
CAFE = "hifi://Caf%C3%A9"
ON_STAND, RAISED = (0.5, 1.0, -0.9), (0.5, 1.5, -0.9)
SHOULDER = (0, 0.25, 0.15)
"""Where the hand takes the vase, from its base."""
GUEST_EYES = Pose((-1.0, see.EYE_HEIGHT, 1.2), remote.yaw(-14))
GLAZE, BROKEN_CLAY = (208, 124, 76), (202, 160, 123)


def write_studio(folder):
    """A vase on a stand, and a wall behind it."""
    vase = model(1, "vase.glb", ON_STAND) | {
        "name": "vase",
        "ext-physics": {"body": "dynamic", "restitution": 0},
        "ext-worldbridge": {"breakable": {"material": "clay", "pieces": 12}},
    }
    vase["transform"]["scale"] = [0.6] * 3
    stand = box(2, (0.5, 0.5, -0.9), (0.2, 1, 0.2), material=see.unlit(WALL))
    wall = box(3, (0, 5, -4), (30, 10, 1), material=see.unlit(WALL))
    floor = box(4, (0, -0.5, 0), (30, 1, 30), material=see.unlit(FLOOR))
    light = {"ambient_intensity": 800}
    (folder / "assets").mkdir(parents=True)
    shutil.copy(DEMO_FOLDER / "assets/vase.glb", folder / "assets")
    return write_world(
        folder, [vase, stand, wall, floor], "Studio", camera=see.CAMERA, environment=light
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A new user's folder, with a model and a world. Their settings name the test's directory."""
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    write_studio(home / "studio.world")
    (home / "models").mkdir()
    shutil.copy(DEMO_FOLDER / "assets/boat.glb", home / "models")
    with serving_directory() as directory:
        own = {"overte.directory": directory.url, "overte.stun": directory.stun}
        own |= {"discovery.interface": "127.0.0.1", "render.scale": 0.5}
        for key, value in (SETTINGS | own).items():
            change_setting(key, value)
        yield home


def arrival(host, address):
    def world_there():
        status = client.status()
        assert not status.error
        worlds = () if status.joining else status.worlds
        return next((w for w in worlds if (w.address, w.state) == (str(address), "live")), None)

    return host.until(world_there)


def entities(person):
    return {entity["name"]: entity for entity in person.ask(Inspect())["entities"]}


def left_eye():
    return np.hsplit(np.asarray(remote.screenshot()), 2)[0]


def patches_of(colour, picture):
    """How far down the picture each one is, from 0 to 1."""
    patches, count = ndimage.label(np.abs(picture.astype(int) - colour).max(axis=2) < 10)
    rows = (np.nonzero(patches == number)[0] for number in range(1, count + 1))
    return [some.mean() / len(picture) for some in rows if len(some) > 8]


def shows_a_whole_vase_held_up(picture):
    outside = patches_of(GLAZE, picture)
    return outside and max(outside) < 0.6 and not patches_of(BROKEN_CLAY, picture)


def shows_pieces_on_the_floor(picture):
    outside, inside = patches_of(GLAZE, picture), patches_of(BROKEN_CLAY, picture)
    return outside and inside and len(outside + inside) > 3 and min(outside + inside) > 0.7


def join_a_place_and_go_back(host):
    host.choose("Overte")
    host.read("future")
    host.choose("Search", *"af")
    host.until(lambda: "future" not in host.words())
    host.choose("Café")
    arrival(host, CAFE)
    host.until(lambda: entities(host).keys() == {"box 0", "box 1"})
    host.open_menu()
    host.choose("Leave")
    host.read("Choose a world")
    host.choose("Back")
    arrival(host, CAFE)


def open_a_model(host, home):
    host.open_menu()
    host.choose("Files", "models", "boat.glb")
    arrival(host, home / "models/boat.glb")
    host.until(lambda: host.ask(Inspect())["triangles"])


def host_a_world(host, studio):
    """Returns the address and the PIN that the menu shows."""
    host.open_menu()
    host.choose("Files", "Up", studio.name)
    arrival(host, studio)
    host.step_to(0.2, 0)
    host.open_menu()
    host.choose("Host", "Open the room")
    address, pin = host.read("ws://"), host.read("PIN ").removeprefix("PIN ")
    assert arrival(host, address).position[::2] == pytest.approx((0.2, 0), abs=0.01)
    host.choose("Bookmark", "Close")
    assert [place.address for place in load_bookmarks()] == [str(studio)]
    assert [place.name for place in load_recent()] == ["Studio", "boat", "Café"]
    return address, pin


def throw_the_vase(host, guest, folder):
    views = {"host": left_eye, "guest": partial(guest.picture, (320, 320))}

    def vase_is_at(place):
        vases = [entities(one).get("vase") for one in (host, guest)]
        return all(v and v["triangles"] and math.dist(v["position"], place) < 0.01 for v in vases)

    def all_see(is_right):
        """The last pictures stay in the test's folder, to be looked at."""

        def shows(name):
            Image.fromarray(picture := views[name]()).save(folder / f"{name}.png")
            return is_right(picture)

        host.until(lambda: all(map(shows, views)))

    host.until(lambda: vase_is_at(ON_STAND))
    for place, closed in ((ON_STAND, False), (ON_STAND, True), (RAISED, True)):
        host.move_hand(maths.add(place, SHOULDER), closed=closed)
    host.until(lambda: vase_is_at(RAISED))
    all_see(shows_a_whole_vase_held_up)

    host.move_hand(maths.add(RAISED, SHOULDER), closed=False, velocity=(-1.2, 0, -6))
    host.move_hand((0.5, 1, 0.2), closed=False)
    host.until(lambda: not any(entities(one)["vase"]["visible"] for one in (host, guest)))
    all_see(shows_pieces_on_the_floor)


def test_a_place_a_model_and_a_room_where_a_thrown_vase_breaks_for_both(home, tmp_path):
    with wearer_of_a_daemon(tmp_path) as host:
        join_a_place_and_go_back(host)
        open_a_model(host, home)
        address, pin = host_a_world(host, studio := home / "studio.world")
        with Guest("Bob", tmp_path / "bob", GUEST_EYES, "--mirror", "--no-headset") as guest:
            guest.go_to(f"{address}#pin={pin}")
            throw_the_vase(host, guest, tmp_path)
        host.open_menu()
        host.choose("Stop hosting")
        assert arrival(host, studio).position[::2] == pytest.approx((0.2, 0), abs=0.01)
        host.until(lambda: not host.daemon.running("system.room_host"))
