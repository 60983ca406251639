"""What scripts add, edit and delete: a layer over the server's entities, on this machine only."""

from msgspec import structs

from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties

_AN_INSTANT = 1e-9


def add(store: EntityStore, identity: bytes, kind: str, given: Properties) -> bool:
    """Adds an entity, unless its ID is taken. Raises LimitError if the world is full."""
    if identity in store or identity in store.deleted:
        return False
    store.create(identity, kind, store.now).added = True
    store.write(identity, given)
    return True


def edit(store: EntityStore, identity: bytes, given: Properties) -> bool:
    """Edits an entity, unless it is gone or a person's. A value holds until the server's changes."""
    item = store.items.get(identity)
    if item is None or identity in store.worn:
        return False
    if not item.added:
        if not item.served:
            store.refresh(identity)
        item.served = {name: item.values[name] for name in given} | (item.served or {})
    changed = store.write(identity, given)
    if item.motion and given.keys() & MOVEMENT.keys() and not changed.keys() & MOVEMENT.keys():
        # It was put back where it set out from. Only a difference makes the scene start it again.
        item.motion = structs.replace(item.motion, age=0.0 if item.motion.age else _AN_INSTANT)
        store.refresh(identity)
    return True


def delete(store: EntityStore, identity: bytes) -> bool:
    """Deletes an entity and its descendants, unless it is gone or a person's."""
    if identity not in store or identity in store.worn:
        return False
    family = [identity]
    for one in family:
        # Parents may form a ring, and each entity has only one, so only the first can recur.
        family += (child for child in store.children_of(one) if child != identity)
    served = [one for one in family if not store.items[one].added and one not in store.worn]
    for one in (identity, *served):
        store.erase(one)
    store.deleted.update(served)
    return True
