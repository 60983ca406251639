"""What a trigger does, and to which entity, once any `act` has been followed."""

from typing import Any, NamedTuple

import msgspec

from worldbridge.base.errors import WorldbridgeError
from worldbridge.scene_sync.components.triggers import Action, Animate, Host, SetVisibility
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.owf.triggers import follow_acts

_SHARED_HOST_ACTIONS = ("fracture", "decal", "play_sound")


class Task(NamedTuple):
    slot: int
    action: Action

    @property
    def is_shared(self) -> bool:
        """Whether it changes the world, and so happens for every guest of a shared room."""
        if isinstance(self.action, Host):
            return self.action.name in _SHARED_HOST_ACTIONS
        return isinstance(self.action, SetVisibility | Animate)


def task_of(scene: Scene, slot: int, action: Action) -> Task:
    """Raises WorldbridgeError for an `act` that is not valid, or that names no entity."""
    names, action = follow_acts(action)
    for name in names:
        if (found := scene.find(name)) is None:
            raise WorldbridgeError(f"no entity is called '{name}'")
        slot = found
    return Task(slot, action)


def arguments_of(action: Host) -> Any:
    try:
        return msgspec.json.decode(action.args)
    except (msgspec.DecodeError, RecursionError):
        return None
