"""The edits that lead from one save of a served world to the next."""

from worldbridge.scene_sync.owf.revision import Revision
from worldbridge.scene_sync.owf.values import Raw

_CLEARED: Raw = {"transform": {}, "behaviors": [], "triggers": [], "modulations": []}
"""What a patch sends in place of null, for the fields that may not be null."""


def edits_between(old: Revision, new: Revision) -> list[Raw]:
    """The edits from one revision to another, ordered so that each is valid when it applies."""
    ops = _header_edits(old.header, new.header)
    changed = {
        id_: before
        for id_, entity in new.entities.items()
        if (before := old.entities.get(id_)) and before != entity
    }
    wanted = {entity["name"] for entity in new.entities.values()}
    taken = wanted | {entity["name"] for entity in old.entities.values()}
    for id_, before in changed.items():
        # First detach it from a parent that may be deleted, and free a name that another will take.
        after = new.entities[id_]
        clear: Raw = {}
        if before.get("parent") not in (None, after.get("parent")):
            clear["parent"] = None
        if before["name"] != after["name"] and before["name"] in wanted:
            clear["name"] = f"#{id_}"
            while clear["name"] in taken:
                clear["name"] += "#"
        if clear:
            ops.append({"ModifyEntity": {"id": id_, "patch": clear}})
            changed[id_] = before | clear
    ops += [
        {"DeleteEntity": {"id": id_}} for id_ in reversed(old.entities) if id_ not in new.entities
    ]
    ops += [
        {"SpawnEntity": {"entity": e}} for i, e in new.entities.items() if i not in old.entities
    ]
    for id_, before in changed.items():
        if patch := _patch(before, new.entities[id_], _CLEARED):
            ops.append({"ModifyEntity": {"id": id_, "patch": patch}})
    return ops


def _header_edits(old: Raw, new: Raw) -> list[Raw]:
    patch = _patch(old, new, {"tours": [], "ambience": []})
    ops: list[Raw] = []
    if "environment" in patch:
        ops.append({"SetEnvironment": {"env": patch.pop("environment")}})
    return [*ops, {"ModifyWorld": {"patch": patch}}] if patch else ops


def _patch(old: Raw, new: Raw, cleared: Raw) -> Raw:
    return {
        key: new.get(key, cleared.get(key)) for key in old | new if old.get(key) != new.get(key)
    }
