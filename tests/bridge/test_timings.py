import pytest

from worldbridge.timings import Haste


def test_one_late_frame_earns_no_more_loading_but_steadily_slow_frames_do():
    haste = Haste()
    assert [haste.after(seconds) for seconds in (1 / 90, 0.2, 1 / 90)] == pytest.approx([1, 1, 1])
    assert [haste.after(0.1) for _ in range(3)][-1] == pytest.approx(9)
