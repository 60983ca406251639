"""What scripts add, edit and delete: a layer over the server's entities, on this machine only."""

from msgspec import structs

from worldbridge.scene_sync.overte.entity_store import EntityStore
from worldbridge.scene_sync.overte.properties import MOVEMENT, Properties

_AN_INSTANT = 1e-9


def is_free(store: EntityStore, identity: bytes) -> bool:
    return identity not in store and identity not in store.deleted


def add(store: EntityStore, identity: bytes, kind: str, created: float) -> None:
    """Adds an entity with default properties. Raises LimitError if the world is full."""
    store.create(identity, kind, created).added = True


def edit(store: EntityStore, identity: bytes, given: Properties) -> None:
    """Sets properties. Each holds until the server changes its own value."""
    item = store.items[identity]
    if not item.added:
        if not item.served:
            store.refresh(identity)
        item.served = {name: item.values[name] for name in given} | (item.served or {})
    changed = store.write(identity, given)
    if item.motion and given.keys() & MOVEMENT.keys() and not changed.keys() & MOVEMENT.keys():
        # It was put back where it set out from. Only a difference makes the scene start it again.
        item.motion = structs.replace(item.motion, age=0.0 if item.motion.age else _AN_INSTANT)
        store.refresh(identity)


def delete(store: EntityStore, identity: bytes) -> None:
    """Deletes an entity and its descendants, but for those that people wear."""
    if identity not in store:
        return
    family = [identity]
    for one in family:
        # Parents may form a ring, and each entity has only one, so only the first can recur.
        family += (child for child in store.children_of(one) if child != identity)
    served = [one for one in family if not store.items[one].added and one not in store.worn]
    for one in (identity, *served):
        store.erase(one)
    store.deleted.update(served)
