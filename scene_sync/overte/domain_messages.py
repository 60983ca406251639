"""What a visitor and a domain server say to each other. Most of it is big-endian."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from worldbridge.scene_sync.overte.events import Denied
from worldbridge.scene_sync.overte.protocols import Protocol
from worldbridge.scene_sync.overte.wire import Address, Reader, qt_address, qt_bytes, qt_text

ENTITY_SERVER, ASSET_SERVER, SCRIPT_SERVER = b"o", b"A", b"S"
AVATAR_MIXER, AUDIO_MIXER, MESSAGES_MIXER = b"W", b"M", b"m"
WRONG_PROTOCOL, BAD_LOGIN, NOT_ADMITTED, FULL, TIMED_OUT = 1, 2, 3, 4, 5
UNCHECKED_LOGIN = -1
"""Not a code of Overte's: a domain that cannot fetch our key says nothing at all."""
_VISITOR, _UDP = b"I", b"\x01"
_DENIALS = {
    WRONG_PROTOCOL: "it runs a release of Overte whose protocol Worldbridge does not speak",
    BAD_LOGIN: "it could not check your account; try 'worldbridge login' again",
    UNCHECKED_LOGIN: "it did not confirm your account, and may be unable to reach your directory",
    NOT_ADMITTED: (
        "you are not among those whom it admits; if you have an account, use 'worldbridge login'"
    ),
    FULL: "it is full",
    TIMED_OUT: "it took too long to decide",
    6: "it has accounts of its own, which Worldbridge cannot sign in to",
    7: "it admits only accounts of its own, which Worldbridge cannot sign in to",
}


class Credentials(NamedTuple):
    user: str
    sign: Callable[[bytes], bytes]


class Introduction(NamedTuple):
    """What a visitor tells a domain about itself."""

    fingerprint: bytes
    local: Address
    public: Address
    """Without a host, the domain fills in the one that it sees."""
    place: str = ""
    ice_id: bytes = bytes(16)
    credentials: Credentials | None = None


class Listing(NamedTuple):
    """One node of a domain."""

    role: bytes
    id: bytes
    public: Address
    local: Address
    permissions: int
    replicated: bool
    local_id: int
    secret: bytes


class DomainList(NamedTuple):
    domain_id: bytes
    domain_local_id: int
    session_id: bytes
    local_id: int
    permissions: int
    authenticate: bool
    echoed_time: int
    server_time: int
    processing_time: int
    answers_connect: bool
    nodes: list[Listing]


def list_request(me: Introduction, roles: bytes, microseconds: int) -> bytes:
    """Asks for the servers that have those roles, of one byte each."""
    sockets = _UDP + qt_address(me.public) + _UDP + qt_address(me.local)
    wanted = qt_bytes(roles)
    return struct.pack(">Q", microseconds) + _VISITOR + sockets + wanted + qt_text(me.place)


def connect_request(
    me: Introduction, roles: bytes, protocol: Protocol, microseconds: int, token: bytes | None
) -> bytes:
    """A named visitor's first request has no signature, and is answered with a token to sign."""
    user, signature = "", b""
    if me.credentials:
        user = me.credentials.user
        signature = me.credentials.sign(user.lower().encode() + token) if token else b""
    hardware_address, system, reason_and_uptime = qt_text(""), qt_bytes(b""), bytes(12)
    return b"".join(
        (
            *(me.ice_id, qt_bytes(protocol.signature), hardware_address, me.fingerprint),
            *(system, reason_and_uptime, list_request(me, roles, microseconds)),
            *(qt_text(user), qt_bytes(signature)),
        )
    )


def read_listing(reader: Reader) -> Listing:
    role, identity, _ = reader.unpack("c16sB")
    public, _, local = reader.address(), reader.take(1), reader.address()
    return Listing(role, identity, public, local, *reader.unpack(">I?H16s"))


def read_domain_list(reader: Reader) -> DomainList:
    listed = DomainList._make((*reader.unpack(">16sH16sHI?QQQ?"), []))
    while reader.left:
        listed.nodes.append(read_listing(reader))
    return listed


def read_denial(reader: Reader) -> Denied:
    return Denied(reader.unpack("B")[0], reader.text(), reader.text())


def explain(denial: Denied) -> str:
    words = _DENIALS.get(denial.code, "it gave no cause that Worldbridge knows")
    if denial.code == FULL and denial.extra:
        words += f", and suggests {denial.extra[:100]}"
    return f'{words} (it said "{denial.reason[:200]}")' if denial.reason else words
