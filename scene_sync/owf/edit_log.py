"""Replays `ops.jsonl`. In package format 1, the manifest is the world before those edits.

A parsed line is many times the size of its text, so each pass parses the lines again.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress
from typing import Any, TypedDict

import msgspec
import numpy as np

from worldbridge.base.text import as_text
from worldbridge.cache.json_size import check_json
from worldbridge.scene_sync.owf.document import WorldDocument, depths_of
from worldbridge.scene_sync.owf.values import FormatError, Raw, Warn, parse_json

_NO_ID = 0
_LINE = re.compile(r"\S.*")
_BLOCK = 1 << 16


class _Links(TypedDict, total=False):
    """The part of an entry that says where it is in the history."""

    id: Any
    parent: Any


def replay_log(document: WorldDocument, data: bytes, head: str | None, warn: Warn) -> None:
    """Applies the entries that lead to `head`, or to the last line if there is no such entry."""
    limits = document.limits
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    limits.check("log_lines", lines, "ops.jsonl has {} lines")
    check_json(data, limits)
    log = as_text(data)
    on_path = _path_to(head, _entries(log, _Links))
    most_spawns = log.count("SpawnEntity") + log.count("\\u00")  # any letter may be escaped
    if len(document.entities) + most_spawns > limits.entities:
        _check_entities(document, compress(_entries(log), on_path))
    for entry in compress(_entries(log), on_path):
        try:
            document.apply(entry.get("ops", []))
        except FormatError as error:
            warn(f"ops.jsonl stops before revision {entry.get('revision')}: {error}")
            break
    # An edit measures only the entity that it moves, and not what hangs from it.
    depths = depths_of(document.entities, warn).values()
    limits.check("depth", max(depths, default=0), "ops.jsonl makes it {} levels deep")


def _entries(log: str, needed: type = dict) -> Iterator[Raw]:
    """The lines that are objects. The keys that `needed` lacks may be skipped, which is quicker."""
    decoder: msgspec.json.Decoder[Raw] = msgspec.json.Decoder(needed)
    start = 0
    with suppress(FormatError):  # a writer was cut off
        while start < len(log):
            end = log.find("\n", start + _BLOCK) + 1 or len(log)
            for line in _LINE.findall(log, start, end):
                try:
                    entry = decoder.decode(line)
                except (msgspec.DecodeError, UnicodeError, RecursionError):
                    entry = parse_json(line)
                if type(entry) is dict:
                    yield entry
            start = end


def _path_to(head: str | None, entries: Iterable[Raw]) -> bytearray:
    """Marks the entries that lead to the head. One that names no parent follows the one before."""
    ids, parents = array("q"), array("q")  # hashes, which take a tenth of the memory of strings
    for entry in entries:
        id_, parent = entry.get("id"), entry.get("parent")
        ids.append(_NO_ID if id_ is None else hash(str(id_)))
        parents.append(_NO_ID if parent is None else hash(str(parent)))
    on_path = bytearray(len(ids))
    if not ids:
        return on_path
    # The head is looked up as the parent of an entry after the last.
    parents.append(_NO_ID if head is None else hash(head))
    known, wanted = np.asarray(ids), np.asarray(parents)
    order = np.argsort(known, kind="stable")
    named = order[np.searchsorted(known[order], wanted, side="right") - 1]
    previous = np.arange(-1, len(ids))
    found = (known[named] == wanted) & (wanted != _NO_ID)
    follows = np.where(found, np.minimum(named, previous), previous).data
    number = len(ids)
    while (number := follows[number]) >= 0:
        on_path[number] = True
    return on_path


def _check_entities(document: WorldDocument, entries: Iterable[Raw]) -> None:
    """Refuses a log that makes too many entities, in a fraction of the time that making them takes.

    It follows only the hierarchy, because deleting an entity deletes all that hangs from it.
    """
    parents: dict[int, int | None] = {}
    children: defaultdict[int, list[int]] = defaultdict(list)  # some may have moved or gone since

    def place(id_: int, parent: int | None) -> None:
        parents[id_] = parent
        if parent is not None:
            children[parent].append(id_)

    def follow(ops: Iterable[Any]) -> None:
        for op in ops:
            if type(op) is not dict or len(op) != 1:
                continue
            if "SpawnEntity" in op:
                entity = op["SpawnEntity"]["entity"]
                place(entity["id"], entity.get("parent"))
                if len(parents) > document.limits.entities:
                    document.limits.check("entities", len(parents), "ops.jsonl makes {} entities")
            elif "ModifyEntity" in op:
                if "parent" in (patch := op["ModifyEntity"]["patch"]):
                    place(op["ModifyEntity"]["id"], patch["parent"])
            elif "DeleteEntity" in op:
                subtree = [op["DeleteEntity"]["id"]]
                for id_ in subtree:
                    parents.pop(id_, None)
                    subtree += (c for c in children.pop(id_, ()) if parents.get(c) == id_)
            elif "Batch" in op:
                follow(op["Batch"]["ops"])

    for id_, entity in document.entities.items():
        place(id_, entity.get("parent"))
    # The replay stops at a malformed edit too, and says why.
    with suppress(KeyError, TypeError, AttributeError, RecursionError):
        for entry in entries:
            follow(entry.get("ops", ()))
