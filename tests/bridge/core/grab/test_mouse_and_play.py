import pytest

from tests.bridge.core.grab.handling import DYNAMIC, ON_TABLE, TABLE, cube, events
from tests.bridge.core.visits import FLOOR, box, run, visit
from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.events import GrabEvent, ReleaseEvent
from worldbridge.core.playback import perform, read_script
from worldbridge.scene_sync.components.physics import Grabbable
from worldbridge.scene_sync.owf.extension import apply_extension

CUBE, EYES = 2, (0, 1.7, 0)


def at(point):
    return Pose(EYES, maths.looking(maths.subtract(point, EYES)))


def test_only_a_drag_that_starts_on_a_thing_of_a_handy_size_carries_it():
    barn = box((8, 2, 0), (4, 4, 4), grabbable=Grabbable())
    simulation = visit(FLOOR, TABLE, cube(), barn)
    for start in ((0, 0, 5), (8, 2, 0)):
        assert not run(simulation, pointer=at(start), press=True).owns_drag
        assert not run(simulation, pointer=at(ON_TABLE), press=True, drag=True).owns_drag
        run(simulation, pointer=at(ON_TABLE))
    assert run(simulation, 0.1, pointer=at(ON_TABLE), press=True).owns_drag
    run(simulation, pointer=at(ON_TABLE), click=True)
    assert not events(simulation)


def test_the_mouse_carries_upright_reels_turns_and_throws_by_a_flick():
    simulation = visit(FLOOR, TABLE, cube())
    scene, ahead = simulation.scene, at((0, 1.7, -1))
    run(simulation, pointer=at(ON_TABLE), press=True)
    run(simulation, pointer=ahead, press=True, drag=True)
    assert scene.local[CUBE, :7] == pytest.approx((0, 1.64, -1.15, 0, 0, 0, 1), abs=0.02)
    run(simulation, pointer=ahead, press=True, drag=True, wheel=6, twist=(2, 0))
    assert scene.position(CUBE)[2] == pytest.approx(-2.15, abs=0.05)
    assert maths.yaw_pitch(scene.local[CUBE, 3:7])[0] == pytest.approx(0.52, abs=0.01)
    for step in range(6):
        run(simulation, pointer=at((0, 1.7 + 0.04 * step, -1)), press=step < 5, drag=step < 5)
    _, up, onwards = simulation.physics.velocity_of(CUBE)
    assert up > 4 and onwards < -2
    assert events(simulation) == [("grab", "cube"), ("release", "cube")]


def test_play_carries_a_thing_at_its_offset_from_the_eyes_and_repeats_exactly(caplog):
    script = b"""
        {"t": 0.1, "grab": "table"}
        {"t": 0.5, "grab": "cube"}
        {"t": 0.6, "walk": [1, 1.7, 0]}
        {"t": 1.2, "move": [4, 1.7, 2]}
        {"t": 1.2, "release": true}
        {"t": 2.2, "release": true}
    """

    def play():
        simulation = visit(FLOOR, TABLE, cube())
        found = list(perform(simulation, read_script(script, "script")))
        return [e for e in found if hasattr(e, "entity")], simulation.scene.position(CUBE)

    (grab, release), rest = first = play()
    assert (type(grab), grab.t, type(release), release.t) == (GrabEvent, 0.5, ReleaseEvent, 1.2)
    assert grab.position == pytest.approx(ON_TABLE, abs=0.005)
    assert release.position == pytest.approx((4, 1.1, 1), abs=0.005)
    assert rest == pytest.approx((4, 0.1, 1), abs=0.02)
    assert play() == first
    assert "'table' cannot be picked up" in caplog.text


@pytest.mark.parametrize(("body", "mark"), [(None, True), (DYNAMIC, False)])
def test_the_authors_mark_decides_for_an_entity_and_its_children(body, mark):
    marked = apply_extension(cube(body=body), {"grabbable": mark}, None, pytest.fail)
    simulation = visit(marked, cube((0, 0.2, 0), "lid", body=None, parent=0))
    assert simulation.grab(1) == mark
    assert events(simulation) == [("grab", "cube")] * mark
