import pytest

from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.settings import load_settings


def test_a_world_is_bookmarked_left_and_rejoined_with_no_terminal(start, yard):
    user = start(yard)
    assert not user.words()
    user.press_menu()
    user.choose("Bookmark")
    user.choose("Leave")
    user.until(lambda: user.app.world.request is None and user.sees("Choose a world."))
    user.choose("Yard")
    user.until(lambda: user.app.world.name == "Yard" and not user.ui.menu.is_open)


@pytest.mark.parametrize("mouse", [False, True])
def test_comfort_options_apply_and_are_saved_and_no_click_reaches_the_world(start, yard, mouse):
    user = start(yard)
    user.press_menu(in_headset=not mouse)
    for words in ("Settings", "Snap angle", "Posture", "Close"):
        user.choose(words, mouse=mouse)
    world = user.app.world
    assert (world.simulation.settings.snap_angle, world.simulation.settings.seated) == (45, True)
    user.until(lambda: load_settings().visitor == world.simulation.settings)
    assert not user.words()
    assert world.scene.shown[world.scene.find("wall")]
    for _ in range(2):
        user.frame(right=Hand(Pose((0, 1.5, 0)), trigger=1))
    assert not world.scene.shown[world.scene.find("wall")]


@pytest.mark.parametrize(("pin", "button"), [("1234", "Join"), ("123456789012", "Enter")])
def test_a_long_list_has_pages_and_a_locked_room_asks_for_its_pin(start, monkeypatch, pin, button):
    user, joined = start(), []
    rooms = tuple(
        DiscoveredWorld(f"room {n}", f"ws://127.0.0.1:{n + 1}", locked=True) for n in range(9)
    )
    monkeypatch.setattr(type(user.app), "found", rooms)
    monkeypatch.setattr(user.app, "join", joined.append)
    for words in ("Next (1 of 2)", "room 8", *"129", "Erase", button):
        user.choose(words)
    assert user.sees("A PIN is 4 to 12 digits.")
    user.type(*pin[2:])
    assert not joined  # each wrong try brings the room nearer to locking its PIN
    user.choose(button)
    assert joined == [f"ws://127.0.0.1:9#pin={pin}"]


def test_a_failure_is_shown_and_the_world_stays(start, yard, tmp_path):
    user = start(yard)
    user.app.join(str(tmp_path / "gone.world"))
    user.until(lambda: user.sees("gone.world"))
    assert user.app.world.name == "Yard"


def test_help_and_frame_times_come_and_go(start, yard):
    user = start(yard)
    for expected in (True, False):
        user.ui.toggle_help()
        user.ui.toggle_timings()
        user.frame(in_headset=False)
        assert user.sees("look around") == user.sees("draw") == expected
    assert not user.words()


def test_the_menu_and_its_rays_put_nothing_in_the_world_and_outlive_it(start, yard):
    user, hand = start(yard), Hand(Pose((0, 1.5, 0)))
    user.press_menu(right=hand)
    own = user.ui.canvas.layer.scene
    assert (user.app.world.scene.alive.sum(), own.shown.sum()) == (2, 2)
    user.app.leave()
    user.until(lambda: user.sees("Choose a world."), right=hand)
    user.frame(right=hand)
    assert user.ui.canvas.layer.scene is own and own.shown.sum() == 2
    user.press_menu(right=hand)
    assert not own.alive.any()


def test_a_relaxed_bare_hand_does_not_keep_the_input_from_the_world(start, yard):
    user, aim = start(yard), Pose((0, 1.5, 0))
    relaxed, pinching = (Hand(aim, trigger=pull, has_stick=False) for pull in (0.3, 1.0))
    for _ in range(2):
        user.press_menu(left=relaxed, right=relaxed)
    for right in (relaxed, pinching, pinching):
        user.frame(left=relaxed, right=right)
    scene = user.app.world.scene
    assert not scene.shown[scene.find("wall")]
