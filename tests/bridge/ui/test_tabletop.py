import math

import pytest

from tests.bridge.core.visits import box
from tests.support.scenes import scene_of
from worldbridge.base import maths
from worldbridge.base.input import Hand
from worldbridge.base.pose import Pose
from worldbridge.ui.tabletop import Tabletop


def holding(*position):
    return Hand(Pose(position), squeeze=1)


def test_a_miniature_is_carried_stretched_turned_and_set_out_again(start, yard):
    user = start(yard, tabletop=True)
    user.frame()
    table = user.ui.tabletop
    assert user.shown.rig.scale == pytest.approx(20)
    assert table.in_room((9, 0, 0)) == pytest.approx((0.45, 1.3, -1))

    user.frame(right=holding(0, 1, 0))
    user.frame(right=holding(0, 1.2, 1))
    user.frame(right=Hand(Pose((5, 5, 5))))
    assert table.in_room((0, 0, 0)) == pytest.approx((0, 1.5, 0), abs=1e-6)

    user.frame(left=holding(-0.45, 1.5, 0), right=holding(0.45, 1.5, 0))
    user.frame(left=holding(0, 1.5, 0.9), right=holding(0, 1.5, -0.9))
    assert user.shown.rig.scale == pytest.approx(10)
    assert table.in_room((9, 0, 0)) == pytest.approx((0, 1.5, -0.9), abs=1e-6)

    user.frame(recentre=True)
    assert table.in_room((9, 0, 0)) == pytest.approx((0.45, 1.3, -1))


def test_keys_scale_a_miniature_and_its_triggers_still_answer(start, yard):
    user = start(yard, tabletop=True)
    for _ in range(60):
        user.frame(in_headset=False, move=(0, 1, 0))
    assert user.shown.rig.scale == pytest.approx(20 / math.exp(0.8))
    eyes, scene = (0, 1.7, 0), user.app.world.scene
    aim = Pose(eyes, maths.looking(maths.subtract(user.ui.tabletop.in_room((0, 4, -3)), eyes)))
    for _ in range(4):
        user.frame(in_headset=False, pointer=aim, click=True)
    assert not scene.shown[scene.find("wall")]


def test_a_sea_to_the_horizon_is_left_off_the_table():
    houses = [box((x, 0.5, 0), key=x) for x in range(9)]
    scene, _ = scene_of(*houses, box((0, -1, 0), (4000, 1, 4000), key=9))
    table = Tabletop()
    table.set_out(scene, Pose())
    scene.update()
    assert table.rig.scale == pytest.approx(10)
    assert scene.shown[scene.served_slots()].tolist() == [True] * 9 + [False]
