from worldbridge.xr.headset.hands import is_pinched


def test_fingers_that_tremble_make_one_pinch():
    states = [False]
    for gap in (0.04, 0.016, 0.014, 0.017, 0.013, 0.02, 0.04, 0.02):
        states.append(is_pinched(gap, was=states[-1]))
    assert states[1:] == [False] * 2 + [True] * 4 + [False] * 2
