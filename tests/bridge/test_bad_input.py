"""Bad arguments, stored files and commands cost one line, and never the daemon or the file."""

import fcntl
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.support.daemon import eventually
from worldbridge import cli
from worldbridge.app.application import App
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.pose import Pose
from worldbridge.control import client, messages
from worldbridge.control.server import Control
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.overte import account
from worldbridge.settings import Settings, settings_path
from worldbridge.system import bookmarks, terminal
from worldbridge.system.error_log import log_path
from worldbridge.xr.offscreen import save

DEEP = "[" * 100_000 + "]" * 100_000
BAD_JSON = {
    "deep": f'{{"version": 1, "places": [], "more": {DEEP}}}'.encode(),
    "cut": b'{"version": 1, "pla',
    "binary": b"\xff\xfe\x00",
    "newer": b'{"version": 2}',
}
BAD_TOML = {
    "deep": f"a = {DEEP}".encode(),
    "tables": b"a = " + b"{a = " * 5000 + b"1" + b"}" * 5000,
    "digits": b"version = " + b"9" * 5000,
}


def store(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture
def refusal(capsys):
    def refusal(*arguments):
        assert cli.run(list(map(str, arguments))) in (1, 2)
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refusal


class Running:
    """The daemon's app in this process, where a test can break it."""

    def __enter__(self):
        self._control = Control()
        self.app = App(self._control, Settings(), OpenOptions(offline=True), None, daemon=True)
        return self

    def __exit__(self, *_):
        self.app.__exit__()
        self._control.close()

    def ask(self, command):
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(client.ask, command, 60)
            answer.add_done_callback(lambda _: os.eventfd_write(self._control.descriptor, 1))
            eventually(lambda: self.app.idle() or answer.done(), pause=0)
        return answer.result()


@pytest.mark.parametrize("kind", BAD_JSON)
def test_bad_bookmarks_are_named_and_left_alone(refusal, kind):
    path = store(bookmarks.bookmarks_path(), BAD_JSON[kind])
    for arguments in (["list"], ["add", "A", "demo"], ["remove", "A"]):
        assert str(path) in refusal("bookmark", *arguments)
    assert path.read_bytes() == BAD_JSON[kind]


@pytest.mark.parametrize("kind", BAD_TOML)
def test_bad_settings_are_named_and_left_alone(refusal, kind):
    path = store(settings_path(), BAD_TOML[kind])
    assert str(path) in refusal("settings")
    refusal("settings", "link.name", "Ada")
    assert path.read_bytes() == BAD_TOML[kind]


@pytest.mark.parametrize(
    ("key", "value"),
    [("link.name", DEEP), ("link.name", "[" * 400 + "]" * 400), ("a." * 5000 + "a", "1")],
    ids=["unparsed", "parsed", "key"],
)
def test_a_deeply_nested_setting_is_refused(refusal, key, value):
    refusal("settings", key, value)
    assert not settings_path().exists()


def test_a_deeply_nested_account_is_named():
    store(account.account_file(), BAD_JSON["deep"])
    with pytest.raises(WorldbridgeError, match=r"overte-account\.json"):
        account.stored_account()


@pytest.mark.parametrize("kind", ["deep", "newer"])
def test_the_daemon_outlives_bad_stored_places_and_leaves_them_alone(one, caplog, kind):
    paths = bookmarks.bookmarks_path(), log_path().with_name("last-place.json")
    for path in paths:
        store(path, BAD_JSON[kind])
    with Running() as daemon:
        daemon.ask(messages.Join(one))
        with pytest.raises(WorldbridgeError, match=r"bookmarks\.json"):
            daemon.ask(messages.Bookmark())
        daemon.ask(messages.Leave())
    for path in paths:
        assert path.read_bytes() == BAD_JSON[kind]
        assert sum(str(path) in message for message in set(caplog.messages)) == 1


def test_a_last_place_that_a_power_cut_emptied_is_replaced():
    store(log_path().with_name("last-place.json"), bytes(40))
    bookmarks.save_last_place(place := bookmarks.Bookmark("A", "demo"))
    assert bookmarks.load_last_place() == place


def test_a_bookmark_with_an_impossible_pose_leads_to_the_spawn_point(one):
    bookmarks.add_bookmark(bookmarks.Bookmark("Far", one, Pose((1e308, 0, 0), (0, 0, 0, 0))))
    with Running() as daemon:
        daemon.ask(messages.Join("Far"))
        assert np.abs(daemon.app.world.simulation.eyes.position).max() < 100


@pytest.mark.parametrize(
    "line",
    [
        "inspect ?",
        "join ?",
        "inspect demo --record ?",
        "inspect demo --map-url ?=/",
        "daemon --map-url ?=/",
        "bookmark add ? demo",
        "bookmark add ?",
        "bookmark add A ?",
        "screenshot -o ?.png",
        "settings link.name ?",
        "settings sources.? a:b",
    ],
)
def test_an_argument_that_is_not_utf_8_costs_one_line(refusal, line):
    said = refusal(*line.replace("?", os.fsdecode(b"caf\xe9")).split())
    assert "caf\ufffd" in said
    assert "not UTF-8" in said
    assert not (settings_path().exists() or bookmarks.bookmarks_path().exists())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_ending_gives_a_picture_or_one_line_and_spoils_no_file(tmp_path):
    saved = set()
    for ending in [*Image.registered_extensions(), ".PNG", ".nonsense", ""]:
        path = store(tmp_path / f"a{ending}", b"old")
        try:
            save(np.zeros((16, 16, 4), np.uint8), path)
            saved.add(ending)
        except WorldbridgeError:
            assert path.read_bytes() == b"old"
    assert saved >= {".png", ".PNG", ".jpg", ".webp", ""}
    assert not saved & {".psd", ".nonsense"}


def test_the_daemon_outlives_a_picture_that_it_cannot_save(start_daemon, tmp_path, refusal):
    start_daemon()
    os.mkfifo(tmp_path / "pipe.png")
    assert "not a file" in refusal("screenshot", "-o", tmp_path / "pipe.png")
    assert "a .psd picture" in refusal("screenshot", "-o", tmp_path / "a.psd", "--size", "8x8")
    assert client.ask(messages.Inspect())["entities"] == []


def test_a_snapshot_is_refused_for_its_ending_before_the_world_is_opened(refusal, tmp_path):
    assert "a .psd picture" in refusal("snapshot", tmp_path / "gone.world", "-o", "a.psd")


def fail(*_, **__):
    raise KeyError("oops")


def test_a_command_that_raises_costs_its_answer_and_leaves_a_trace(caplog):
    with Running() as daemon:
        daemon.app.screenshot = fail
        with pytest.raises(WorldbridgeError, match="screenshot failed unexpectedly: KeyError"):
            daemon.ask(messages.Screenshot("/a.png"))
        assert daemon.ask(messages.Inspect())["entities"] == []
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


def test_a_world_that_raises_costs_only_itself(one, monkeypatch):
    with Running() as daemon:
        daemon.ask(messages.Join(one))
        first = daemon.app.world
        with monkeypatch.context() as patch:
            patch.setattr(World, "_is_whole", fail)
            with pytest.raises(WorldbridgeError, match="oops"):
                daemon.ask(messages.Join(one))
        assert daemon.app.world is first

        first.simulation.advance = fail
        daemon.app.idle()
        assert daemon.app.world.request is None
        assert daemon.app.error == "One failed unexpectedly: KeyError: 'oops'"

        monkeypatch.setattr(Scene, "apply", fail)
        with pytest.raises(WorldbridgeError, match="oops"):
            daemon.ask(messages.Join(one))
        assert daemon.app.world.request is None


def test_the_frame_loop_does_not_wait_for_another_editor_of_the_bookmarks(one):
    lock = store(bookmarks.bookmarks_path().with_suffix(".lock"), b"")
    with Running() as daemon, lock.open() as held:
        daemon.ask(messages.Join(one))
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(WorldbridgeError, match="another program"):
            daemon.ask(messages.Bookmark())


def test_a_thread_that_dies_is_logged(monkeypatch, caplog):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    level = logging.getLogger("worldbridge").level
    terminal.start_logging()
    logging.getLogger("worldbridge").setLevel(level)
    (thread := threading.Thread(target=fail, name="helper")).start()
    thread.join()
    assert caplog.messages == ["the thread helper failed: KeyError('oops')"]
