"""Turns exported entities into an entity server's packets. It shares no code with the client."""

import hashlib
import json
import struct
import tomllib
import uuid
import zlib
from functools import cache
from importlib.resources import files

from worldbridge.scene_sync.overte.properties import defaults_of
from worldbridge.scene_sync.overte.protocols import ENUMS

SECTION_ROOM = 1300
SCALARS = {"bool": "?", "u8": "B", "u16": "H", "u32": "I", "u64": "Q", "f32": "f"}
VECTORS = {"vec2": "xy", "vec3": "xyz", "quat": "xyzw", "color": ("red", "green", "blue")}
OPAQUE = {"aacube": 16, "sampler": 28}


@cache
def table(number):
    return tomllib.loads(
        files("worldbridge.scene_sync.overte").joinpath(f"tables/{number}.toml").read_text()
    )


def signature(number):
    return hashlib.md5(bytes([106, *table(number)["versions"]])).digest()


def coded(value):
    """A count, or a set of flags given as the bits of a number."""
    bits = f"{value:b}"[::-1]
    length = -(-len(bits) // 7)
    return int(("1" * (length - 1) + "0" + bits).ljust(8 * length, "0"), 2).to_bytes(length)


def counted(data, count=None):
    return struct.pack("<H", len(data) if count is None else count) + data


def encode(value, encoding, enum=None):
    if enum and isinstance(value, str):
        value = ENUMS[enum].index(value.lower()) if enum in ENUMS else 0
    if encoding == "uuid[]":
        return counted(b"".join(uuid.UUID(item).bytes_le for item in value or ()), len(value or ()))
    if encoding == "bool[]":
        return counted(bytes(-(-len(value or ()) // 8)), len(value or ()))
    if encoding.endswith("[]"):
        items = [encode(item, encoding[:-2]) for item in value or ()]
        return counted(b"".join(items), len(items))
    if encoding in SCALARS:
        unset = float("nan") if encoding == "f32" else 0
        return struct.pack("<" + SCALARS[encoding], unset if value is None else value)
    if encoding in VECTORS:
        names = VECTORS[encoding]
        if isinstance(value, dict):
            value = [value.get(n) for n in (VECTORS["color"] if "red" in value else names)]
        value = value or [None] * len(names)
        if encoding == "quat":
            return struct.pack("<4H", *(int((min(n or 0, 1) + 1) / 2 * 65535) for n in value))
        if encoding == "color":
            return bytes((n or 0) & 255 for n in value)
        return b"".join(encode(n, "f32") for n in value)
    if encoding == "uuid":
        return counted(uuid.UUID(value).bytes if value and uuid.UUID(value).int else b"")
    if encoding == "string":
        return counted((value if isinstance(value, str) else json.dumps(value or "")).encode())
    if encoding == "rect":
        x, y, width, height = value.values() if isinstance(value, dict) else value
        return struct.pack("<4i", x, y, x + width - 1, y + height - 1)
    if encoding == "aacube" and isinstance(value, list):
        return struct.pack("<4f", *value)
    if encoding == "simulationOwner" and isinstance(value, bytes):
        return counted(value)
    if encoding in OPAQUE:
        return bytes(OPAQUE[encoding])
    return counted(bytes(17 if encoding == "simulationOwner" else 0))


def properties(entity, number):
    """Every property's ID and bytes, in wire order."""
    lists, kind = table(number)["properties"], entity["type"]
    given = dict(entity)
    for group, members in entity.items():
        if isinstance(members, dict):
            given |= {f"{group}.{name}": value for name, value in members.items()}
    rows = lists["base"] | lists["Shape" if kind in ("Box", "Sphere") else kind]
    defaults = defaults_of(kind)
    return [
        (
            row[0],
            encode(given[name], *row[1:])
            if name in given
            else _default(defaults.get(name), *row[1:]),
        )
        for name, row in rows.items()
    ]


@cache
def _default(value, encoding, enum=None):
    return encode(value or "" if encoding == "string" else value, encoding, enum)


def sections(entities, number, microseconds):
    """What does not fit is left for the next section, while smaller properties still go in."""
    records = []
    for entity in entities:
        start = uuid.UUID(entity["id"]).bytes + coded(table(number)["types"].index(entity["type"]))
        start += struct.pack("<QQ", entity.get("born", microseconds), microseconds) + coded(0) * 2
        left = [pair for pair in properties(entity, number) if len(pair[1]) < SECTION_ROOM - 100]
        while left:
            room = SECTION_ROOM - sum(map(len, records)) - len(start) - 30
            flags, values, deferred = 0, b"", []
            for identity, data in left:
                if len(values) + len(data) <= room:
                    flags, values = flags | 1 << identity, values + data
                else:
                    deferred.append((identity, data))
            if flags:
                records.append(start + coded(flags) + values)
            if left := deferred:
                yield section(records)
                records = []
    if records:
        yield section(records)


def section(records):
    plain = b"\0\0\xff\0" + struct.pack("<H", len(records)) + b"".join(records)
    return counted(struct.pack(">I", len(plain)) + zlib.compress(plain))


def bodies(entities, number, microseconds):
    """What follows the eleven-byte start of each packet."""
    packed = []
    for data in sections(entities, number, microseconds):
        if packed and len(packed[-1]) + len(data) < 1350:
            packed[-1] += data
        else:
            packed.append(data)
    return packed
