"""Saves changed settings in a child process, since the disk takes longer than a frame."""

import socket
from typing import Any

from msgspec import Struct

from worldbridge.base.responder import Responder, respond
from worldbridge.settings import SettingsError, change_setting

_PATIENCE = 30.0


class _Saved(Struct, frozen=True):
    pass


class SettingsWriter:
    def __init__(self) -> None:
        self._child = Responder(f"{__name__}:main", _Saved, patience=_PATIENCE)
        self._unsaved: dict[str, Any] = {}
        self._sent: dict[str, Any] = {}

    @property
    def busy(self) -> bool:
        return bool(self._unsaved or self._sent)

    def save(self, key: str, value: object) -> None:
        self._unsaved[key] = value

    def poll(self) -> None:
        """Call it while `busy`. It raises why a setting was not saved."""
        answer = self._child.poll()
        if not self._child.waiting:
            self._sent, self._unsaved = self._unsaved, {}
            self._child.ask(self._sent) if self._sent else self._child.stop()
        if isinstance(answer, str):
            raise SettingsError(f"the change holds for now, but was not saved: {answer}")

    def finish(self) -> None:
        """Saves what is left, and waits for that."""
        self._child.stop()
        changes, self._sent, self._unsaved = self._sent | self._unsaved, {}, {}
        _save(changes)


def main(connection: socket.socket) -> None:
    respond(connection, dict[str, Any], _save)


def _save(changes: dict[str, Any]) -> _Saved:
    for key, value in changes.items():
        change_setting(key, value)
    return _Saved()
