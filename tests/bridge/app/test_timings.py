import pytest

from worldbridge.app.timings import Haste, Leeway


def test_one_late_frame_earns_no_more_loading_but_steadily_slow_frames_do():
    haste = Haste()
    assert [haste.after(seconds) for seconds in (1 / 90, 0.2, 1 / 90)] == pytest.approx([1, 1, 1])
    assert [haste.after(0.1) for _ in range(3)][-1] == pytest.approx(9)


def leeway_after(stepping, drawing):
    leeway = Leeway()
    for _ in range(200):
        leeway.note(stepping, drawing)
    return leeway


def test_loading_gets_what_the_rest_of_the_frame_leaves_but_never_nothing():
    light, usual, heavy = (leeway_after(ms, ms).after() for ms in (0.1, 1.0, 50.0))
    assert light == 2 > 1 > usual > heavy > 0


def test_a_long_step_takes_from_its_own_frame_and_hardly_from_the_next():
    leeway = leeway_after(0.5, 0.5)
    before = leeway.after()
    assert leeway.after(2.0) < before / 3
    leeway.note(500.0, 0.5)
    assert leeway.after() > before * 0.9
