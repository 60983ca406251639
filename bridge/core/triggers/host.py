"""Host actions: named actions with JSON arguments, which any feature may register."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.core.events import HostCall
from worldbridge.core.frame import Frame

_log = logging.getLogger(__name__)
_Args = TypeVar("_Args", bound=Struct)


class HostActions:
    def __init__(self) -> None:
        self._known: dict[str, tuple[type[Struct], Callable[[Any, int, Frame], None]]] = {}
        self.passed_on: set[str] = set()
        """The registered actions that are emitted as events too."""

    def register(
        self, name: str, args: type[_Args], action: Callable[[_Args, int, Frame], None]
    ) -> None:
        """Adds an action. It is called with its checked arguments and the trigger's slot."""
        self._known[name] = args, action

    def run(
        self,
        slot: int,
        call: HostCall,
        frame: Frame,
        instead: Callable[[Any, int, Frame], None] | None = None,
    ) -> None:
        """Runs a registered action, and warns if it fails. Any other is emitted as an event.

        `instead` is given the checked arguments in the action's place.
        """
        if call.name not in self._known:
            frame.emit(call)
            return
        if call.name in self.passed_on:
            frame.emit(call)
        kind, action = self._known[call.name]
        subject = f"the {call.name} action of '{call.entity}'"
        try:
            args = msgspec.convert(call.args or {}, kind)
            for key in sorted(set(call.args or ()).difference(kind.__struct_fields__)):
                _log.warning("%s has no key %s, so that is ignored", subject, key)
            (instead or action)(args, slot, frame)
        except (msgspec.ValidationError, WorldbridgeError) as error:
            _log.warning("%s failed: %s", subject, error)
