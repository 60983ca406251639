"""Pausing, the map, the tape measure and the controls' labels, as a user meets them."""

import pytest

from tests.bridge.ui.conftest import HAND
from tests.support.daemon import box, write_world
from worldbridge.base import maths
from worldbridge.base.input import EditKey, Hand, Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.core.events import PeersChanged
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.system.learned_controls import learned_path
from worldbridge.ui.control_labels import ControlLabels
from worldbridge.ui.control_layouts import LAYOUTS
from worldbridge.ui.map_picture import MapPicture
from worldbridge.ui.tape_measure import length_in_words

EYES = Input().head.position


@pytest.fixture
def hall(tmp_path):
    """A floor under a roof, with a thick pillar and something to pick up."""
    things = [
        box(1, (0, -0.5, 0), (12, 1, 12)),
        box(2, (0, 3, 0), (12, 0.2, 12)),
        box(3, (-4, 1.4, -3), (2, 3, 2)),
        box(4, (0.2, 1.3, 1.8), (0.2, 0.2, 0.2), **{"ext-worldbridge": {"grabbable": True}}),
    ]
    avatar = {"spawn_position": [0, 1.7, 2], "spawn_look_at": [0, 1.7, 0]}
    return write_world(tmp_path / "hall.world", things, avatar=avatar)


def run(user, seconds, **fields):
    for _ in range(round(seconds * 60)):
        user.frame(**fields)


def arms(left_x, height=1.5, pull=1.0, **more):
    return {
        side: Hand(Pose((x, height, -0.4)), trigger=pull, **more)
        for side, x in (("left", left_x), ("right", -left_x))
    }


def click(user, place, how="controller"):
    start = EYES if how == "mouse" else HAND
    aim = Pose(start, maths.looking(maths.subtract(place, start)))
    for down in (False, True, False):
        if how == "mouse":
            user.frame(in_headset=False, pointer=aim, click=down)
        else:
            user.frame(right=Hand(aim, trigger=down, has_stick=how == "controller"))


def open_page(user, *choices, mouse=False):
    user.press_menu(in_headset=not mouse)
    for choice in choices:
        user.choose(choice, mouse=mouse)


def feet(user):
    return user.app.world.simulation.visitor.character.feet


@pytest.mark.parametrize("kind", [{}, {"has_stick": False, "kind": "bare"}])
def test_only_the_whole_gesture_pauses_and_it_resumes_too(start, hall, kind):
    user = start(hall)
    for near_miss in (arms(0.1, pull=0.0), arms(0.1, height=1.1), arms(-0.1)):
        run(user, 1.6, **near_miss)
    run(user, 1.2, **arms(0.1, **kind))
    assert user.sees("Pausing")
    user.frame()
    assert not user.app.paused
    before = feet(user)
    for paused in (True, False):
        run(user, 3.2, **arms(0.1, **kind))
        assert user.app.paused is user.sees("Paused") is paused
        run(user, 0.1, **arms(-0.2, **kind))
        run(user, 0.1, **arms(-0.2, pull=0.0, **kind))
    assert feet(user) == pytest.approx(before, abs=1e-4)


def test_paused_hands_let_go_and_do_nothing(start, hall):
    user = start(hall)
    simulation, before = user.app.world.simulation, feet(user)
    aiming = Hand(Pose(HAND, maths.from_yaw_pitch(0, -0.8)), stick=(0, 1))
    user.frame(left=Hand(Pose(HAND)))
    user.until(lambda: simulation.holds.by_holder, left=Hand(Pose(HAND), squeeze=1), right=aiming)
    user.app.paused = True
    busy = Hand(Pose(HAND), (0, 0, -5), 1.0, 1.0, (0, 1), primary=True, secondary=True)
    head = Pose((0.05, 1.5, 0.0), maths.from_yaw_pitch(1.0))
    user.frame(left=busy, right=busy)
    assert not simulation.holds.by_holder
    run(user, 0.3, left=busy, right=busy, menu=True, head=head)
    assert feet(user) == pytest.approx(before, abs=1e-4)
    assert simulation.eyes.position[1] == pytest.approx(1.5)
    user.app.paused = False  # what is still pressed was pressed for the other program
    run(user, 0.1, left=busy, right=busy, menu=True)
    assert not (user.ui.menu.is_open or user.app.microphone.wanted or simulation.holds.by_holder)
    user.frame()
    user.press_menu()
    assert user.ui.menu.is_open


def click_on_map(user, x, z, how="controller"):
    menu = user.ui.menu
    area, picture = next(one for one in menu._layout if isinstance(one[1], MapPicture))
    spot = Pose((*picture._place(area, (x, 0, z)), 0))
    click(
        user,
        maths.in_world(Rig(menu._pose.position, menu._pose.rotation, menu._size), spot).position,
        how,
    )


@pytest.mark.parametrize("how", ["controller", "pinch", "mouse"])
def test_the_map_goes_to_floors_and_says_why_not(start, hall, how):
    user = start(hall)
    user.app.world.simulation.send(PeersChanged((Peer(7, "Ada", (3.0, 1.7, 0.0)),)))
    open_page(user, "Map", mouse=how == "mouse")
    user.until(lambda: user.sees("Ada") and user.sees("4 m"), in_headset=how != "mouse")
    for x, z, reason in ((8, 0, "no floor"), (-4, -3, "in the way"), (-2.9, -3, "in the way")):
        click_on_map(user, x, z, how)
        assert user.sees(reason)
    for choice in ("Zoom in", "Right", "Up"):
        user.choose(choice, mouse=how == "mouse")
    assert user.sees("2 m")
    click_on_map(user, 5, -2, how)
    assert feet(user) == pytest.approx((5, 0, -2), abs=1e-3)
    assert user.shown.fade > 0.5
    assert not user.ui.menu.is_open


@pytest.mark.parametrize(
    ("how", "tabletop"), [("controller", False), ("pinch", True), ("mouse", False)]
)
def test_the_tape_reads_the_worlds_own_distance(start, yard, how, tabletop):
    user, mouse = start(yard, tabletop=tabletop), how == "mouse"
    open_page(user, "Tools", "Tape measure", mouse=mouse)
    assert user.sees("first point")
    for point in ((-1, 1, -2.5), (2, 5, -2.5)):
        click(user, maths.in_room(user.shown.rig, point), how)
    assert user.sees("5.00 m")
    assert user.app.world.scene.shown[user.app.world.scene.served_slots()].all()
    user.frame(in_headset=False, typed=(EditKey.ESCAPE,)) if mouse else user.press_menu()
    assert not (user.sees("5.00 m") or user.ui.menu.is_open)


def test_lengths_have_sensible_units():
    lengths = 0.0042, 0.123, 0.9999, 12.345678, 250.04, 999.99
    words = ["4.2 mm", "12.3 cm", "1.00 m", "12.35 m", "250.0 m", "1.00 km"]
    assert list(map(length_in_words, lengths)) == words


def test_labels_stay_until_used_or_dismissed_and_come_back(start, hall):
    user, raised = start(hall), Pose((0.1, 1.6, -0.4))
    for kind, layout in LAYOUTS.items():
        for side, controls in layout.items():
            user.frame(**{side: Hand(raised, kind=kind)})
            assert all(control.name in user.words() for control in controls)

    def sees(words, **pressed):
        user.frame(right=Hand(raised, kind="touch", **pressed))
        return user.sees(words)

    assert not sees("jump", primary=True)
    user.ui._labels = ControlLabels()  # as at the next start
    assert sees("pick up")
    assert not sees("jump")
    open_page(user, "Tools", "Hide the controls")
    assert not sees("pick up")
    open_page(user, "Tools", "Show the controls")
    assert sees("jump")
    learned_path().write_text("{")
    assert ControlLabels().offers_keys


def test_the_mouse_alone_can_resume(start, hall):
    user = start(hall)
    for choice, paused in (("Pause", True), ("Resume", False)):
        open_page(user, "Tools", choice, mouse=True)
        assert user.app.paused is paused
        user.frame(in_headset=False)
        assert not user.sees("Paused")  # with no headset there are no controllers to ignore
