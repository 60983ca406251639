"""What people in a domain wear and hold."""

import struct
import uuid

import pytest

from tests.scene_sync.overte.domain import avatar_wire as wire
from tests.scene_sync.overte.test_avatars import QUARTER_TURN, Person, meeting, same_turns
from tests.scene_sync.overte.worlds import entity, id_of
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import NO_PARENT
from worldbridge.scene_sync.components.people import Attachment
from worldbridge.scene_sync.source.messages import Warned

WEARER = str(uuid.UUID(int=1))


def raw_id(name):
    return uuid.UUID(id_of(name)).bytes


class Stage:
    """A visitor who watches one bot."""

    def __init__(self, *entities, protocol=154):
        self.domain, self.mixer = meeting(entities, protocol)
        self.bot, self.ann = self.mixer.add_bot("Bot"), Person(self.domain).join()
        self.peer = str(uuid.UUID(bytes=self.bot.id))

    def wear(self, name, **properties):
        data = wire.entity_trait(entity(name, **properties), self.domain.protocol)
        self.bot.set_trait(wire.ENTITY, data, raw_id(name))

    def grab(self, name, *how):
        self.bot.set_trait(wire.GRAB, wire.grab_trait(self.bot.id, raw_id(name), *how), b"g" * 16)

    def seen(self):
        self.domain.network.run(0.3)
        return {found.name: found for found in self.ann.world.publisher.entities.values()}


@pytest.mark.parametrize("protocol", [133, 147, 154])
def test_worn_entities_follow_their_wearer_and_go_with_them(protocol):
    stage = Stage(entity("floor"), protocol=protocol)
    stage.wear("feather", parentID=id_of("hat"))
    stage.wear("hat", parentID=stage.peer, parentJointIndex=65, position=[0, 1, 0], href="/1,2,3")
    stage.wear("badge", parentID=WEARER)
    stage.wear("torch", parentID=WEARER, parentJointIndex=65529, position=[1, 2, -3])
    stage.wear("ball")
    seen = stage.seen()
    hat = seen["hat"]
    assert hat.attachment == Attachment(stage.peer, 65)
    assert (hat.parent, hat.position, hat.triggers) == (NO_PARENT, (0, 1, 0), None)
    assert hat.body.collider == "none"
    assert seen["feather"].parent == hat.key
    assert (seen["badge"].attachment, seen["ball"].attachment) == (Attachment(stage.peer), None)
    assert (seen["torch"].attachment.joint, seen["torch"].position) == ("Head", (-1, 2, 3))

    stage.bot.set_trait(wire.ENTITY, None, raw_id("ball"))
    stage.ann.world.store.expect_everything_again()
    stage.ann.world.store.drop_unconfirmed()
    assert set(stage.seen()) == {"feather", "hat", "badge", "torch"}
    stage.mixer.kill(stage.bot.id)
    assert not stage.seen()


def test_a_worn_sound_is_played_here_only_if_its_wearer_keeps_it_out_of_the_mix():
    stage = Stage()
    stage.wear("radio", type="Sound", soundURL="a.mp3", parentID=WEARER)
    stage.wear("bell", type="Sound", soundURL="a.mp3", parentID=WEARER, localOnly=True)
    played = {name: found.sound is not None for name, found in stage.seen().items()}
    assert played == {"radio": False, "bell": True}


def test_an_entity_in_the_play_space_moves_with_that_and_not_with_the_body():
    stage = Stage()
    stage.wear("tablet", parentID=WEARER, parentJointIndex=65534)
    for x in (1, 2):
        room = wire.pack_quaternion(QUARTER_TURN) + struct.pack("<h3f", 1024, x, 0, 0)
        stage.bot.parts[wire.PLAY_SPACE] = room
        seen = stage.seen()
        assert (seen["tablet"].parent, seen["tablet"].attachment) == (seen[""].key, None)
        assert seen[""].position == (x, 0, 0) and same_turns(seen[""].rotation, QUARTER_TURN)
    stage.mixer.kill(stage.bot.id)
    assert not stage.seen()


def test_nobody_can_replace_the_worlds_entities_or_wear_too_many():
    stage = Stage(entity("floor", position=[1, 2, 3]))
    floor = stage.seen()["floor"]
    stage.wear("floor")
    stage.bot.set_trait(wire.ENTITY, b"not an entity", bytes(16))
    for number in range(50):
        stage.wear(f"bead {number}")
    stage.seen()
    assert len(stage.ann.world.publisher.entities) == 1 + 42
    assert [warning.text.split(": ")[1] for warning in stage.ann.said(Warned)] == [
        "it ends too soon",
        "a person may have no more than 42",
    ]
    stage.mixer.kill(stage.bot.id)
    assert stage.seen() == {"floor": floor}


@pytest.mark.parametrize(
    ("name", "joint", "hand", "attached_to"),
    [
        ("crate", 65526, "none", "mouse_pointer"),
        ("crate", 65528, "right", "right_pointer"),
        ("crate", 19, "right", "right_hand"),
        ("ghost", 19, "right", 19),
        ("own", 65532, "left", "left_hand"),
    ],
)
def test_a_held_entity_follows_until_it_is_let_go(name, joint, hand, attached_to):
    stage = Stage(entity("crate"), entity("ghost", collisionless=True))
    stage.grab(name, joint, hand, (1, 2, 3, 0, 0, 0, 1))
    stage.seen()
    stage.wear("own")
    held = Attachment(stage.peer, attached_to, Pose((1, 2, 3)))
    assert {n: e.attachment for n, e in stage.seen().items() if e.attachment} == {name: held}
    stage.domain.put(entity("crate", position=[4, 0, 0]))
    assert stage.seen()[name].attachment == held
    stage.bot.set_trait(wire.GRAB, None, b"g" * 16)
    assert not any(found.attachment for found in stage.seen().values())


def test_the_worlds_own_entity_may_be_equipped_by_someone_who_comes_later():
    stage, late = Stage(), uuid.UUID(int=99)
    stage.domain.put(entity("sword", parentID=str(late), parentJointIndex=19))
    assert stage.seen()["sword"].attachment is None
    stage.mixer.add_bot("Late", identity=late.bytes)
    assert stage.seen()["sword"].attachment == Attachment(str(late), 19)
