"""What people wear and hold: their own entities, and their grabs of anybody's."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from uuid import UUID

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.humanoid import HALF_TURN
from worldbridge.base.pose import Pose
from worldbridge.scene_sync.components.entity import NO_PARENT, Entity
from worldbridge.scene_sync.components.people import MOST_JOINTS, Attachment
from worldbridge.scene_sync.overte.avatars import coding
from worldbridge.scene_sync.overte.avatars.records import VECTOR
from worldbridge.scene_sync.overte.avatars.traits import Grab, Trait, TraitKind, read_grab
from worldbridge.scene_sync.overte.entity_data import Decoder
from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.events import EntityRecord
from worldbridge.scene_sync.overte.properties import Properties
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import PacketError

_MOST_WORN, _MOST_GRABS = 42, 6  # as in Overte
_WEARER = (1).to_bytes(16)
"""The parent that stands for whoever wears the entity."""
_PLAY_SPACE, _CAMERA = 65534, 65529
_FAR_GRABS = {65528: "right_pointer", 65527: "left_pointer", 65526: "mouse_pointer"}
_NAMED_JOINTS = _FAR_GRABS | {
    **dict.fromkeys((65533, 65531), "right_hand"),
    **dict.fromkeys((65532, 65530), "left_hand"),
    _CAMERA: "Head",
}
# No visitor may send another elsewhere, or block their way. What is theirs cannot be taken.
_HARMLESS: Properties = {"href": "", "userData": "", "script": "", "collisionless": True}
_HARMLESS["grab.grabbable"] = False


class Belongings:
    """Puts people's entities in the world's store, and attaches entities to people."""

    def __init__(self, store: EntityStore, protocol: Protocol, warn: Callable[[str], None]) -> None:
        self._store, self._decoder, self._warn = store, Decoder(protocol), warn
        self._people: set[bytes] = set()
        self._worn: defaultdict[bytes, dict[bytes, EntityRecord]] = defaultdict(dict)
        """By wearer, and then by the ID that the wearer gave."""
        self._grabs: defaultdict[bytes, dict[bytes, Grab]] = defaultdict(dict)
        self._held: dict[bytes, tuple[bytes, Grab]] = {}
        """By entity, with the holder."""
        self._play_spaces: dict[bytes, bytes] = {}
        store.attach = self._attach

    def admit(self, person: bytes) -> None:
        """From now on, entities whose parent is that UUID follow the person."""
        if person not in self._people:
            self._people.add(person)
            self._store.refresh_children(person)

    def take(self, person: bytes, trait: Trait) -> None:
        """Takes an entity or a grab. It raises a PacketError if that cannot be read."""
        self.admit(person)
        if trait.kind == TraitKind.ENTITY:
            self._take_entity(person, trait.instance, trait.data)
        else:
            grabs = self._grabs[person]
            grabs.pop(trait.instance, None)
            if trait.data and len(grabs) < _MOST_GRABS:
                grabs[trait.instance] = read_grab(trait.data)
        if trait.kind == TraitKind.GRAB or self._held:
            self._update_held()

    def move_play_space(self, person: bytes, packed: bytes) -> None:
        self._play_spaces[person] = packed
        if _own_id(person, person) in self._store:
            self._put_play_space(person)

    def remove(self, person: bytes) -> None:
        for identity in (*self._worn.pop(person, ()), person):
            self._store.erase(_own_id(person, identity))
        self._people.discard(person)
        self._play_spaces.pop(person, None)
        if self._grabs.pop(person, None):
            self._update_held()

    def _take_entity(self, person: bytes, identity: bytes, data: bytes | None) -> None:
        worn = self._worn[person]
        if not data:  # an entity that the domain forbids comes empty
            worn.pop(identity, None)
            self._store.erase(_own_id(person, identity))
            return
        if identity not in worn and len(worn) >= _MOST_WORN:
            raise PacketError(f"a person may have no more than {_MOST_WORN}")
        record = self._decoder.read_entity(data)
        if record.id != identity or identity == person:
            raise PacketError("it has the wrong ID")
        worn[identity] = record
        for other in worn.values():  # its children may have come first
            if identity in (other.id, other.values.get("parentID")):
                self._put_worn(person, other)

    def _put_worn(self, person: bytes, record: EntityRecord) -> None:
        parent = record.values.get("parentID")
        if parent in (person, _WEARER):
            parent = person
            if record.values.get("parentJointIndex") == _PLAY_SPACE:
                parent = _own_id(person, person)
                self._put_play_space(person)
        elif parent in self._worn[person]:
            parent = _own_id(person, parent)
        values = record.values | _HARMLESS | {"parentID": parent}
        self._put(_own_id(person, record.id), record.kind, values, record.created)

    def _put_play_space(self, person: bytes) -> None:
        """An entity for the floor of the person's room, in which their tablet floats."""
        values: Properties = {"grab.grabbable": False}
        if packed := self._play_spaces.get(person):
            values["rotation"] = coding.read_rotation(packed[:6])
            values["position"] = VECTOR.unpack(packed[8:])
        self._put(_own_id(person, person), "Empty", values, 0.0)

    def _put(self, identity: bytes, kind: str, values: Properties, created: float) -> None:
        try:
            self._store.merge(identity, kind, values, created)
            self._store.worn.add(identity)
        except WorldbridgeError as error:
            self._warn(f"an avatar's entity is left out: {error}")

    def _update_held(self) -> None:
        before, self._held = self._held, {}
        for holder, grabs in self._grabs.items():
            for grab in grabs.values():
                self._held[self._target_of(grab)] = holder, grab
        for identity in before.keys() | self._held.keys():
            if before.get(identity) != self._held.get(identity):
                self._store.refresh(identity)

    def _target_of(self, grab: Grab) -> bytes:
        wearer = next((one for one, worn in self._worn.items() if grab.target in worn), None)
        if wearer is None or grab.target in self._store:
            return grab.target
        return _own_id(wearer, grab.target)

    def _attach(self, identity: bytes, entity: Entity, values: Properties) -> Entity:
        if held := self._held.get(identity):
            holder, grab = held
            joint, offset = _on_joint(grab.joint, grab.offset)
            # Overte moves a solid entity that is held nearby with the controller, not the joint.
            near = grab.hand in ("left", "right") and grab.joint not in _FAR_GRABS
            if near and not (values["parentID"] or values["collisionless"]):
                joint, offset = f"{grab.hand}_hand", grab.offset
            attachment = Attachment(str(UUID(bytes=holder)), joint, offset)
            return structs.replace(entity, attachment=attachment, motion=None)
        if (parent := values["parentID"]) not in self._people:
            return entity
        joint, offset = _on_joint(
            values["parentJointIndex"], Pose(entity.position, entity.rotation)
        )
        return structs.replace(
            entity,
            parent=NO_PARENT,
            position=offset.position,
            rotation=offset.rotation,
            attachment=Attachment(str(UUID(bytes=parent)), joint),
        )


def _own_id(person: bytes, identity: bytes) -> bytes:
    """An ID for a person's entity that is theirs alone, so that they can replace no other."""
    return hashlib.blake2b(person + identity, digest_size=16).digest()


def _on_joint(index: int, offset: Pose) -> tuple[int | str | None, Pose]:
    if index == _CAMERA:  # it faces the other way from the head's joint
        position = maths.rotate(HALF_TURN, offset.position)
        offset = Pose(position, maths.multiply(HALF_TURN, offset.rotation))
    return index if 0 <= index < MOST_JOINTS else _NAMED_JOINTS.get(index), offset
