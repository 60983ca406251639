"""An avatar in the test domain, and its bytes. It shares no code with the client."""

import math
import struct
import uuid
from dataclasses import dataclass, field

from tests.scene_sync.overte.domain.encoding import coded, properties, table

SIZES = dict(enumerate((12, 24, 6, 2, 12, 1, 20, 2, 18, 12, 24)))
POSITION, CAPSULE, ROTATION, SCALE, GAZE, LOUDNESS, PLAY_SPACE, OPTIONS = range(8)
PARENT, LOCAL_POSITION, CONTROLLERS, FACE, JOINTS, AT_REST, FAR_GRABS = range(8, 15)
MODEL, SKELETON, ENTITY, GRAB = range(4)


def pack_quaternion(quaternion):
    largest = max(range(4), key=lambda i: abs(quaternion[i]))
    sign = -1 if quaternion[largest] > 0 else 1
    others = [n * sign for i, n in enumerate(quaternion) if i != largest]
    a, b, c = (int(min(max(n * math.sqrt(2) + 1, 0), 2) / 2 * 32767) for n in others)
    return struct.pack(">3H", a | (largest & 1) << 15, b | (largest & 2) << 14, c)


def unpack_quaternion(data):
    a, b, c = struct.unpack(">3H", data)
    parts = [((n % 32768) * 2 / 32767 - 1) / math.sqrt(2) for n in (a, b, c)]
    parts.insert(a // 32768 + b // 32768 * 2, -math.sqrt(max(1 - sum(n * n for n in parts), 0)))
    return parts


def pack_mask(joints, count):
    return sum(1 << joint for joint in joints).to_bytes(-(-count // 8), "little")


def pack_vectors(vectors):
    """The largest component, and each vector as a share of it."""
    largest = max([0.001, *(abs(n) for vector in vectors for n in vector)])
    return largest, [struct.pack("<3h", *(round(n / largest * 16384) for n in v)) for v in vectors]


def qt_string(text):
    data = text.encode("utf-16-be")
    return struct.pack(">I", len(data)) + data


def skeleton_trait(joints):
    """Each joint is a name, a parent, a translation and a rotation."""
    largest, shares = pack_vectors([joint[2] for joint in joints])
    rows, names = b"", b""
    for index, (name, parent, _, rotation) in enumerate(joints):
        rows += struct.pack("<HBB", len(names), len(name), parent >= 0) + shares[index]
        rows += pack_quaternion(rotation) + struct.pack("<hHh", 3276, index, parent)
        names += name.encode()
    return struct.pack("<ffBH", largest, 1, len(joints), len(names)) + rows + names


def entity_trait(entity, number):
    pairs = properties(entity, number)
    start = uuid.UUID(entity["id"]).bytes + coded(table(number)["types"].index(entity["type"]))
    flags = coded(sum(1 << identity for identity, _ in pairs))
    return start + bytes(16) + coded(0) * 2 + flags + b"".join(data for _, data in pairs)


def grab_trait(holder, target, joint, hand="none", offset=(0, 0, 0, 0, 0, 0, 1)):
    start = struct.pack(">i16s16si", 1, holder, target, joint)
    return start + qt_string(hand) + struct.pack(">7d", *offset)


@dataclass
class Avatar:
    id: bytes
    name: str | None = None
    session_name: str = ""
    identity_sequence: int = 0
    sequence: int = 0
    """That of its latest record. At 0 it is not passed on."""
    parts: dict = field(default_factory=dict)
    """By flag."""
    count: int = 0
    rotations: dict = field(default_factory=dict)
    """By joint, packed. These two hold only the joints that are not at rest."""
    translations: dict = field(default_factory=dict)
    traits: dict = field(default_factory=dict)
    """A version and the data, by type and instance."""
    bubble: bool = False

    @property
    def position(self):
        return struct.unpack("<3f", self.parts.get(POSITION, bytes(12)))

    def set_trait(self, kind, data, instance=b""):
        version = 1 + max((version for version, _ in self.traits.values()), default=0)
        self.traits[kind, instance] = version, data

    def read(self, stream):
        """Takes a client's record."""

        def take(size):
            data = stream.read(size)
            assert len(data) == size
            return data

        def mask(count):
            bits = int.from_bytes(take(-(-count // 8)), "little")
            assert bits >> count == 0
            return [joint for joint in range(count) if bits >> joint & 1]

        (flags,) = struct.unpack("<H", take(2))
        assert not flags >> FACE & 1 and not flags >> FAR_GRABS
        assert flags >> JOINTS & 1 == flags >> AT_REST & 1
        self.parts.pop(CONTROLLERS, None)
        self.parts |= {bit: take(size) for bit, size in SIZES.items() if flags >> bit & 1}
        for bit in self.parts.keys() & {POSITION, CAPSULE, GAZE}:
            numbers = struct.unpack(f"<{SIZES[bit] // 4}f", self.parts[bit])
            assert all(map(math.isfinite, numbers))
            assert bit != CAPSULE or min(numbers[:3]) >= 0
        if flags >> JOINTS & 1:
            if (count := take(1)[0]) != self.count:
                self.count, self.rotations, self.translations = count, {}, {}
            self.rotations |= {joint: take(6) for joint in mask(count)}
            moved, (largest,) = mask(count), struct.unpack("<f", take(4))
            assert largest > 0
            for joint in moved:
                shares = struct.unpack("<3h", take(6))
                self.translations[joint] = tuple(n * largest / 16384 for n in shares)
            assert take(1)[0] == count
            for values in (self.rotations, self.translations):
                for joint in mask(count):
                    values.pop(joint, None)
        assert not stream.read()

    def records(self, sent):
        """What differs from `sent`, which is brought up to date. Many joints take two records."""

        def changes(name):
            now, before = getattr(self, name), getattr(sent, name)
            setattr(sent, name, dict(now))
            return {key: now[key] for key in sorted(now) if before.get(key) != now[key]}

        always = {bit: self.parts[bit] for bit in (POSITION, CONTROLLERS) if bit in self.parts}
        parts = dict(sorted((changes("parts") | always).items()))
        parts.pop(FAR_GRABS, None)
        rotations, translations = list(changes("rotations").items()), changes("translations")
        if len(rotations) > 100:
            yield self.record(parts, dict(rotations[:100]), {}, last=False)
            parts, rotations = {}, rotations[100:]
        yield self.record(parts, dict(rotations), translations, last=True)

    def record(self, parts, rotations, translations, last):
        flags, count = sum(1 << bit for bit in parts) | 1 << JOINTS, self.count
        largest, shares = pack_vectors(translations.values())
        data = b"".join(parts.values()) + bytes([count])
        data += pack_mask(rotations, count) + b"".join(rotations.values())
        data += pack_mask(translations, count) + struct.pack("<f", largest) + b"".join(shares)
        if last:
            flags |= 1 << AT_REST | (FAR_GRABS in self.parts) << FAR_GRABS
            data += self.parts.get(FAR_GRABS, b"") + bytes([count])
            for posed in (self.rotations, self.translations):
                data += pack_mask(set(range(count)) - posed.keys(), count)
        return self.id + struct.pack("<H", flags) + data

    def identity(self, version):
        start = self.id + struct.pack(">I", self.identity_sequence) + bytes(4 * (version == 54))
        return start + qt_string(self.name) + qt_string(self.session_name) + b"\0\0\0\2"
