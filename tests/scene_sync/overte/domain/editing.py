"""How the test domain's entity server takes edits. It shares no code with the client."""

import io
import struct
import uuid

from tests.scene_sync.overte.domain.encoding import table

NOBODY = bytes(17)
LAPSE, NACK_PAUSE = 10.0, 1.0
LAYOUTS = {"vec3": "<3f", "quat": "<4H", "aacube": "<4f"}
OWNED = ("simulationOwner", "position", "rotation", "velocity", "angularVelocity", "acceleration")


def read_coded(stream):
    bits = f"{stream.read(1)[0]:08b}"
    while "0" not in bits or len(bits) < 8 * (bits.index("0") + 1):
        bits += f"{stream.read(1)[0]:08b}"
    return int(bits[bits.index("0") + 1 :][::-1], 2)


def read_edits(data, number):
    """Yields each record's time, ID, type and values. It knows only what physics edits hold."""
    stream, lists = io.BytesIO(data), table(number)["properties"]
    while stream.tell() < len(data):
        code, edited, identity = struct.unpack("<2sQ16s", stream.read(26))
        kind = table(number)["types"][read_coded(stream)]
        assert (code, read_coded(stream)) == (b"\1\0", 0)
        flags, values = read_coded(stream), {}
        for name, (bit, encoding, *_) in lists["base"].items():
            if not flags >> bit & 1:
                continue
            flags ^= 1 << bit
            if encoding == "simulationOwner":
                assert stream.read(2) == b"\x11\0"
                values[name] = stream.read(17)
            else:
                layout = struct.Struct(LAYOUTS[encoding])
                found = layout.unpack(stream.read(layout.size))
                values[name] = [n / 65535 * 2 - 1 if encoding == "quat" else n for n in found]
        assert not flags
        yield edited, f"{{{uuid.UUID(bytes=identity)}}}", kind, values


class Editing:
    def __init__(self, server):
        self.server, self.domain = server, server.domain
        self.filter = lambda values: values
        """The domain's physics filter. It returns the values to use, or None to refuse."""
        self.log = []
        """The time, ID and values of each edit that came."""
        self.following, self.missing, self.lapses, self.nack_due = {}, {}, {}, 0.0

    def take(self, payload, guest):
        (sequence,) = struct.unpack_from("<H", payload)
        following = self.following.get(guest.id, 0)
        missing = self.missing.setdefault(guest.id, set())
        missing.update(range(following, sequence))
        missing.discard(sequence)
        self.following[guest.id] = max(following, sequence + 1)
        for edited, identity, kind, values in read_edits(payload[10:], self.domain.protocol):
            self.log.append((self.server.network.now, identity, values))
            entity = self.domain.entities.get(identity)
            if abs(edited - self.domain.microseconds) > 5e6:
                self.domain.faults.append("an edit is not in the server's clock")
            if entity and kind != entity["type"]:
                self.domain.faults.append("an edit is of the wrong type")
            if entity and not entity.get("locked"):
                self.apply(entity, dict(values), guest.id)

    def apply(self, entity, values, sender):
        if (filtered := self.filter(dict(values))) != values:
            values = (filtered or {}) | {"simulationOwner": NOBODY}
        owner, bid = entity.get("simulationOwner", NOBODY), values.get("simulationOwner")
        if bid and bid[:16] not in (sender, NOBODY[:16]):
            return self.domain.faults.append("an edit names somebody else as the owner")
        outbids = bid and bid[:16] == sender and bid[16] >= owner[16]
        if outbids or owner[:16] in (sender, NOBODY[:16]):
            self.lapses[entity["id"]] = self.server.network.now + LAPSE
        else:
            values = {name: value for name, value in values.items() if name not in OWNED}
        return self.domain.put(entity | values)

    def tick(self):
        now, guests = self.server.network.now, self.server.guests
        for identity, lapse in list(self.lapses.items()):
            entity = self.domain.entities.get(identity, {})
            owner = entity.get("simulationOwner", NOBODY)
            if owner != NOBODY and (now > lapse or owner[:16] not in guests):
                del self.lapses[identity]
                self.domain.put(entity | {"simulationOwner": NOBODY})
        if now >= self.nack_due:
            self.nack_due = now + NACK_PAUSE
            for identity, missing in self.missing.items():
                if missing and identity in guests:
                    listed = struct.pack(f"<{len(missing)}H", *missing)
                    self.server.tell(guests[identity], 37, listed)
