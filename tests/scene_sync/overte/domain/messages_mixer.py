"""The messages mixer and the entity script server of the test domain."""

import io
import json
import struct
from collections import Counter, defaultdict

from tests.scene_sync.overte.domain.nodes import Node

MOST_A_SECOND = 1000


def packed(channel, body, sender):
    data = body if isinstance(body, bytes) else body.encode()
    name = channel.encode()
    layout = f"<H{len(name)}sBI{len(data)}s16s"
    return struct.pack(layout, len(name), name, isinstance(body, str), len(data), data, sender)


def unpacked(payload):
    """Raises unless every byte is accounted for."""
    (named,) = struct.unpack_from("<H", payload)
    (size,) = struct.unpack_from("<I", payload, named + 3)
    _, name, is_text, _, data, sender = struct.unpack(f"<H{named}sBI{size}s16s", payload)
    assert is_text in (0, 1)
    return name.decode(), data.decode() if is_text else data, sender


class ScriptServer(Node):
    """Notes each call of a server script's method."""

    role = b"S"

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.calls = []

    def serve(self, kind, payload, guest):
        stream = io.BytesIO(payload)

        def text():
            return stream.read(int.from_bytes(stream.read(4), "little")).decode()

        entity, method = stream.read(16), text()
        arguments = [text() for _ in range(int.from_bytes(stream.read(2), "little"))]
        if kind != 92 or stream.read():
            self.domain.faults.append(f"the script server cannot read packet {kind}")
        self.calls.append((entity, method, arguments))


class MessagesMixer(Node):
    """Copies a message to each subscriber of exactly its channel, its sender included."""

    role = b"m"

    def __init__(self, domain, network):
        super().__init__(domain, network)
        self.subscribers, self.counts = defaultdict(set), Counter()
        self.relayed = []

    def serve(self, kind, payload, guest):
        if kind == 58:
            self.subscribers[payload.decode()].add(guest.id)
        elif kind == 59:
            self.subscribers[payload.decode()].discard(guest.id)
        elif kind != 57:
            self.domain.faults.append(f"the messages mixer got packet {kind}")
        else:
            channel, body, sender = unpacked(payload)
            if sender != guest.id:
                self.domain.faults.append("a message names another as its sender")
            self.counts[second := (guest.id, int(self.network.now))] += 1
            if self.counts[second] <= MOST_A_SECOND:
                self.relayed.append((channel, body))
                self.relay(channel, body, sender)

    def relay(self, channel, body, sender):
        for id in self.subscribers[channel] & self.guests.keys():
            self.tell(self.guests[id], 57, packed(channel, body, sender), message=True)

    def chat(self, sender, name, text, reach="domain", at=(0, 0, 0)):
        """A line as the chat apps send it."""
        line = {"position": dict(zip("xyz", at, strict=True)), "message": text}
        line |= {"displayName": name, "channel": reach, "action": "send_chat_message"}
        self.relay("chat", json.dumps(line), sender)

    def listens(self, channel="chat"):
        """How many subscribers can be reached."""
        return sum(
            bool(g.address) for g in self.guests.values() if g.id in self.subscribers[channel]
        )

    def lines(self):
        return [json.loads(body) for channel, body in self.relayed if channel == "chat"]
