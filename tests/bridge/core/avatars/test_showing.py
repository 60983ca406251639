"""Who is shown, with what, and what they leave behind."""

import numpy as np
from msgspec.structs import replace
from pytest import approx

from tests.bridge.core.avatars.kit import Meeting, standard, standing
from tests.bridge.core.visits import FLOOR, box, words_shown
from worldbridge.base import humanoid, maths
from worldbridge.base.kernels import Kernel
from worldbridge.base.pose import Pose
from worldbridge.core.avatars import choosing, interpolation, posing
from worldbridge.core.avatars.warmup import warm_up_avatars
from worldbridge.core.physics import queries
from worldbridge.export.graph import to_trimesh
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.components.people import Attachment

ANN = Peer(1, "Ann", skeleton=standard())
HAT = box((0, 0.3, 0), (0.2,) * 3, name="hat", attachment=Attachment(1, humanoid.INDEX["Head"]))


def guests(*distances):
    return [Peer(n, f"guest {n}", (0, 1.6, -far)) for n, far in enumerate(distances)]


def edit(meeting, entity):
    meeting.simulation.publisher.put(entity)
    meeting.scene.apply(meeting.simulation.publisher.cut())
    meeting.run(1 / 60)


def test_the_nearest_are_shown_but_for_the_ignored_and_those_in_the_personal_space():
    meeting = Meeting(*guests(9, 0.35, 3, 4, 5, 0.1), max_people=4)
    assert len(meeting.simulation.people.present()) == 6  # before any frame
    meeting.run()
    assert sorted(words_shown(meeting.scene)) == ["guest 2", "guest 3"]
    meeting.simulation.choices.toggle_ignored(2, "guest 2")
    meeting.simulation.configure(
        replace(meeting.simulation.settings, personal_space=False),
        meeting.simulation._context.effect_settings,
    )
    meeting.run()
    assert [one.id for one in meeting.simulation.people.present() if one.shown] == [1, 3, 4]


def test_the_tag_follows_the_name_and_shows_who_is_speaking():
    meeting, speaking = Meeting(ANN), []
    for loudness in (0.001, 0.05, 0):
        meeting.move(1, standing(loudness=loudness))
        meeting.run(0.5)
        speaking.append((meeting.person().speaking, meeting.scene.shown[meeting.slots()[2]]))
    assert speaking == [(False, False), (True, True), (False, False)]
    meeting.list(replace(ANN, name="Ann\x1b\nLee"))
    meeting.run()
    assert words_shown(meeting.scene) == ["Ann Lee"]


def test_what_is_worn_follows_its_joint_and_shows_only_with_its_wearer():
    meeting = Meeting(entities=(FLOOR, HAT, box((0, 0.1, 0), parent=1)))
    scene, (hat, feather) = meeting.scene, (meeting.scene.slots[key] for key in (1, 2))
    assert not scene.shown[[hat, feather]].any()
    meeting.list(ANN)
    nod = maths.about((1, 0, 0), np.pi / 2)
    meeting.move(1, standing(height=2.02, scale=2, turns={"Head": nod}))
    meeting.run()
    assert scene.position(hat) == approx((0, 3.14, -3 + 0.02 - 0.6), abs=0.01)
    assert scene.position(feather) == approx((0, 3.14, -3 + 0.02 - 0.8), abs=0.01)
    assert scene.shown[[hat, feather]].all()
    meeting.list()
    meeting.run()
    assert not scene.shown[[hat, feather]].any()


def test_what_is_held_follows_the_hand_until_it_is_let_go():
    cup = box((1, 0, 0), (0.1,) * 3, key=2, parent=1)
    table = box((5, 1, 0), rotation=maths.from_yaw_pitch(1), scale=(2, 2, 2))
    meeting = Meeting(ANN, entities=(FLOOR, table, cup))
    meeting.move(1, standing())
    meeting.run()
    slot, held = meeting.scene.slots[2], Attachment(1, "right_hand", Pose((0, 0.1, 0)))
    home = meeting.scene.position(slot)
    edit(meeting, replace(cup, attachment=held))
    assert meeting.scene.position(slot) == approx((0.82, 1.44, -2.97), abs=0.01)  # by the joint
    meeting.move(1, standing(right_hand=Pose((0.2, 0, -0.5))))
    meeting.run(0.5)
    assert meeting.scene.position(slot) == approx((0.2, 1.11, -3.5), abs=0.01)
    edit(meeting, cup)
    assert meeting.scene.position(slot) == approx(home)


def test_people_and_what_they_wear_are_no_part_of_the_world():
    meeting = Meeting(ANN, entities=(FLOOR, HAT))
    meeting.move(1, standing())
    meeting.run()
    scene = meeting.scene
    assert scene.shown.sum() == 4
    assert scene.served_slots().tolist() == [scene.slots[0]]
    assert len(to_trimesh(scene, print).geometry) == 1
    assert queries.cast(scene, (0, 5, -3), (0, -1, 0), 9).slot == scene.slots[0]


def test_someone_who_sends_joints_leaves_prints_only_on_the_ground():
    meeting = Meeting(ANN, replace(ANN, id=2), entities=(replace(FLOOR, surface="snow"),))
    for step in range(30):
        meeting.move(1, standing(step / 10))
        meeting.move(2, standing(step / 10, z=-5, height=1.6))
        meeting.run(0.05)
    prints = [event for event in meeting.simulation.take_events() if hasattr(event, "foot")]
    assert [(one.walker, round(one.position[1], 2)) for one in prints] == [(1, 0)] * 3


def test_warming_up_leaves_no_kernel_for_a_meeting_to_compile():
    warm_up_avatars()
    meeting = Meeting(entities=(FLOOR, HAT))
    meeting.list(ANN, *guests(4))
    meeting.move(1, standing())
    meeting.run(0.4)
    assert sorted(words_shown(meeting.scene)) == ["Ann", "guest 0"]
    kernels = [one for module in (choosing, interpolation, posing) for one in vars(module).values()]
    entries = [one for one in kernels if isinstance(one, Kernel) and one.__name__[0] != "_"]
    assert [len(one.dispatcher.signatures) for one in entries] == [1] * 16
