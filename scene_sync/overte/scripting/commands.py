"""Checks the commands that come out of the engine, and hands them to their handlers."""

from collections.abc import Callable
from typing import Any

import msgspec

from worldbridge.base.errors import LimitError
from worldbridge.scene_sync.overte.scripting.namespace import Script
from worldbridge.scene_sync.overte.scripting.protocol import Command
from worldbridge.scene_sync.settings import ScriptSettings

BATCH = msgspec.json.Decoder(list[tuple[int, str, str]])
"""Each command's fields are JSON in a string, so that a bad one spoils no other."""


class Commands:
    def __init__(self, limits: ScriptSettings, warn: Callable[[str], None]) -> None:
        self._limits, self._warn = limits, warn
        self._handlers: dict[str, tuple[type[Command], Callable[[Script, Any], None]]] = {}
        self._repaid_at: dict[tuple[Script, str], float] = {}
        """For each limit on a rate, when a script will have its whole allowance again."""

    def register(self, kind: type[Command], handler: Callable[[Script, Any], None]) -> None:
        self._handlers[kind.__name__] = kind, handler

    def run(self, script: Script, name: str, fields: str, now: float) -> None:
        """Raises a WorldbridgeError if the script must be stopped."""
        self._charge(script, "commands", 1, now)
        self._charge(script, "command_bytes", len(fields), now)
        kind, handler = self._handlers[name]
        try:
            command = msgspec.json.decode(fields, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            self._warn(f"the script {script.name} gave a bad value to {name}: {error}")
        else:
            handler(script, command)

    def forget(self, script: Script) -> None:
        for limit in ("commands", "command_bytes"):
            self._repaid_at.pop((script, limit), None)

    def _charge(self, script: Script, limit: str, amount: int, now: float) -> None:
        rate = getattr(self._limits, limit)
        repaid_at = max(self._repaid_at.get((script, limit), now), now) + amount / rate
        self._repaid_at[script, limit] = repaid_at
        if repaid_at > now + 1 + 1e-9:
            raise LimitError(f"it asked for over the limit of {rate:,} a second (scripts.{limit})")
