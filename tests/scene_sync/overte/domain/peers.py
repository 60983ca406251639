"""What all of the test domain's servers do alike: headers, hashes and the reliable layer."""

import hmac
import itertools
import struct
from collections import deque

from tests.scene_sync.overte.domain.encoding import table

WRAP = 1 << 27
KEYS = [bytes.fromhex(k) for k in ("7465737369726263", "6164726172696273", "6e616d6666756872")]
ANONYMOUS = {2, 16, 19, 20, 21, 22, 23, 31, 39, 40, 46, 56}
UNHASHED = {13, 34, 37, 42, 55}
RELIABLE = {5, 25, 29, 30, 57, 58, 59, 69, 74, 102}
WINDOW, RESENT_AT_ONCE, RESEND_AFTER, SILENCE = 96, 48, 0.05, 10.0


class Channel:
    """The reliable state for one address. Its sequence numbers soon wrap around."""

    def __init__(self, transmit, first):
        self.transmit, self.first = transmit, first
        self.following, self.messages = first, 0
        self.shaken, self.shake_due = False, 0.0
        self.progressed, self.resend_due, self.timeout = False, 0.0, RESEND_AFTER
        self.waiting, self.flying = deque(), {}
        self.their_first, self.received, self.beyond = None, 0, set()
        self.parts = {}

    def control(self, kind, *number):
        self.transmit(struct.pack(f"<{1 + len(number)}I", 0x80000000 | kind << 16, *number))

    def send(self, bodies, message):
        for index, body in enumerate(bodies):
            header = struct.pack("<I", 1 << 30 | message << 29 | self.following)
            if message:
                position = (index < len(bodies) - 1) << 1 | (index > 0)
                header += struct.pack("<II", position << 30 | self.messages, index)
            self.waiting.append((self.following, header, body))
            self.following = (self.following + 1) % WRAP
        self.messages += message

    def on_control(self, kind, number):
        if kind == 0 and number in self.flying:
            self.progressed = True
            for sequence in list(self.flying):
                del self.flying[sequence]
                if sequence == number:
                    break
        elif kind == 1:
            if number != self.their_first:
                self.their_first, self.received, self.beyond = number, (number - 1) % WRAP, set()
            self.control(2, number)
        elif kind == 2 and number == self.first:
            self.shaken = True
        elif kind == 3 and self.shaken:  # whatever was on its way is dropped
            self.shaken, self.following = False, self.first
            self.waiting, self.flying = deque(), {}

    def is_new(self, sequence):
        if self.their_first is None:
            self.control(3)
            return False
        new = 0 < (sequence - self.received) % WRAP < WRAP // 2 and sequence not in self.beyond
        self.beyond |= {sequence} if new else set()
        while (self.received + 1) % WRAP in self.beyond:
            self.received = (self.received + 1) % WRAP
            self.beyond.remove(self.received)
        self.control(0, self.received)
        return new

    def join(self, header, payload):
        """The message that a part completes, or None."""
        word, index = struct.unpack("<II", header)
        assert bool(word >> 30 & 1) == (index > 0)
        parts = self.parts.setdefault(number := word % (1 << 30), {})
        parts[index] = word >> 31, payload
        if len(parts) <= max(parts) or parts[max(parts)][0]:
            return None
        return b"".join(part for _, (_, part) in sorted(self.parts.pop(number).items()))

    def tick(self, now):
        if not self.shaken:
            if self.waiting and now >= self.shake_due:
                self.shake_due = now + 0.1
                self.control(1, self.first)
            return
        while self.waiting and len(self.flying) < WINDOW:
            sequence, header, body = self.waiting.popleft()
            self.flying[sequence] = [header, body, 0]
        if self.progressed:
            self.progressed, self.resend_due, self.timeout = False, now + RESEND_AFTER, RESEND_AFTER
        if stalled := now >= self.resend_due:
            self.timeout = min(self.timeout * 1.5, 1.0)
            self.resend_due = now + self.timeout
        for place, flight in enumerate(self.flying.values()):
            header, body, sends = flight
            if not sends or (stalled and place < RESENT_AT_ONCE):
                if level := sends % 4 if sends > 1 else 0:
                    header = header[:3] + bytes([header[3] | level << 3]) + header[4:]
                    body = bytes(byte ^ KEYS[level - 1][i % 8] for i, byte in enumerate(body))
                self.transmit(header + body)
                flight[2] += 1


class Server:
    """Drops what a real one drops, and notes in `domain.faults` what no client should send."""

    local_id = 0

    def __init__(self, domain, network):
        self.domain, self.network = domain, network
        self.address = network.listen(self)
        self.channels, self.openings = {}, itertools.count()

    def channel(self, address):
        if address not in self.channels:
            first = WRAP - 1 - next(self.openings)
            self.channels[address] = Channel(lambda data: self.transmit(data, address), first)
        return self.channels[address]

    def has_channel(self, address):
        """A stranger cannot open one."""
        return address in self.channels or self.knows(address)

    def transmit(self, datagram, address):
        assert len(datagram) <= 1464
        self.network.transmit(datagram, self.address, address)

    def body(self, kind, payload, secret):
        start = bytes([kind, table(self.domain.protocol)["versions"][kind]])
        if kind in ANONYMOUS:
            return start + payload
        digest = b"" if kind == 37 else hmac.new(secret, payload, "md5").digest()
        return start + struct.pack("<H", self.local_id) + digest + payload

    def send(self, kind, payload, address, secret=None, *, reliable=False, message=False):
        if message:
            parts = [payload[at : at + 1400] for at in range(0, len(payload), 1400)]
            self.channel(address).send([self.body(kind, part, secret) for part in parts], True)
        elif reliable:
            self.channel(address).send([self.body(kind, payload, secret)], False)
        else:
            self.transmit(b"\x07\0\0\0" + self.body(kind, payload, secret), address)

    def receive(self, datagram, address):
        (word,) = struct.unpack_from("<I", datagram)
        if word >> 31:
            number = struct.unpack_from("<I", datagram + bytes(4), 4)[0]
            if self.has_channel(address):
                self.channel(address).on_control(word >> 16 & 0x7FFF, number)
            return None
        body = datagram[12 if word >> 29 & 1 else 4 :]
        kind, version, payload, visitor = body[0], body[1], body[2:], None
        if len(datagram) > 1200 or version != table(self.domain.protocol)["versions"][kind]:
            return self.domain.faults.append(f"packet {kind} is too long or of the wrong version")
        self.domain.received.append((self.network.now, kind))
        if kind not in ANONYMOUS:
            visitor = self.domain.visitors.get(struct.unpack_from("<H", payload)[0])
            payload = payload[2:]
            if visitor is None:
                return None
            if kind not in UNHASHED:
                digest, payload = payload[:16], payload[16:]
                if digest != hmac.new(self.secret_for(visitor), payload, "md5").digest():
                    return None
        reliable = word >> 30 & 1
        if kind in RELIABLE and not reliable:
            self.domain.faults.append(f"packet {kind} was sent unreliably")
        if not reliable or (
            self.has_channel(address) and self.channel(address).is_new(word % WRAP)
        ):
            if word >> 29 & 1:
                payload = self.channel(address).join(datagram[4:12], payload)
            if payload is not None:
                self.handle(kind, payload, address, visitor)
        return None

    def tick(self):
        for channel in self.channels.values():
            channel.tick(self.network.now)
