import json
import time

import pytest

from tests.support.reading import reading
from worldbridge.app.application import App
from worldbridge.app.open_options import OpenOptions
from worldbridge.base import maths
from worldbridge.base.input import Hand, Input
from worldbridge.base.pose import Pose
from worldbridge.control.server import Control
from worldbridge.settings import change_setting
from worldbridge.ui.interface import Interface

HAND = (0.2, 1.3, -0.2)
BUTTON = {
    "id": 2,
    "name": "wall",
    "shape": {"Cuboid": {"x": 18, "y": 9, "z": 1}},
    "transform": {"position": [0, 4.5, -3]},
    "triggers": [{"on": {"event": "click", "max_distance": 999}, "action": {"action": "hide"}}],
}


class User:
    """Wears a headset, reads what is shown, and points at it."""

    def __init__(self, app, **options):
        self.app, self.ui = app, Interface(app, **options)
        self._world, self._words = app.world, {}

    def frame(self, **fields):
        input = Input(**{"in_headset": True} | fields)
        self.shown = self.app.advance(1 / 60, self.ui.before(1 / 60, input))
        if self.app.world is not self._world:
            self._world = self.app.world
            self.ui.enter_world()
        with reading() as self._words:
            self.ui.after(self.shown, {"world": 1.25, "draw": 3.5})

    def until(self, condition, **fields):
        deadline = time.monotonic() + 120
        while self.frame(**fields) or not condition():
            assert time.monotonic() < deadline, " | ".join(self.words())
            time.sleep(0.01)

    def words(self):
        """Each label of the last frame, and where its middle is in the room."""
        return self._words

    def sees(self, part):
        return any(part in words for words in self.words())

    def type(self, *typed):
        self.frame(typed=typed)

    def press_menu(self, **fields):
        self.frame(menu=True, **fields)
        self.frame(**fields)

    def choose(self, words, *, mouse=False):
        self.until(lambda: words in self.words(), in_headset=not mouse)
        start = Input().head.position if mouse else HAND
        aim = Pose(start, maths.looking(maths.subtract(self.words()[words], start)))
        for down in (False, True, True, True, False):
            if mouse:
                self.frame(in_headset=False, pointer=aim, click=down)
            else:
                self.frame(right=Hand(aim, trigger=down))


@pytest.fixture
def private_runtime_folder():
    """Some of these tests want the rig's runtime."""


@pytest.fixture
def yard(tmp_path):
    floor = {"id": 1, "name": "floor", "shape": {"Plane": {"x": 18, "z": 18}}}
    avatar = {"spawn_position": [0, 1.7, 2], "spawn_look_at": [0, 1.7, 0]}
    world = {"version": 3, "meta": {"name": "Yard"}, "entities": [floor, BUTTON], "avatar": avatar}
    (tmp_path / "yard.json").write_text(json.dumps(world))
    return str(tmp_path / "yard.json")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts an app that browses nothing, and returns its user."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    settings = change_setting("discovery.browse", False)
    with Control() as control, App(control, settings, OpenOptions(), None, daemon=True) as app:
        users = []

        def begin(address=None, **options):
            users.append(user := User(app, **options))
            if address:
                app.join(address)
            user.until(lambda: app.world.arrived)
            return user

        yield begin
        for user in users:
            user.ui.menu.close()
