"""Checks the commands that come out of the engine, and hands them to their handlers."""

from collections.abc import Callable
from typing import Any

import msgspec

from worldbridge.base.errors import LimitError
from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.overte.scripting.namespace import Script
from worldbridge.scene_sync.overte.scripting.protocol import Command
from worldbridge.scene_sync.settings import ScriptSettings

BATCH = msgspec.json.Decoder(list[tuple[int, str, str]])
"""Each command's fields are JSON in a string, so that a bad one spoils no other."""


class Commands:
    def __init__(self, limits: ScriptSettings, warn: Callable[[str], None]) -> None:
        self._rates = {"commands": limits.commands, "command_bytes": limits.command_bytes}
        self._warn = warn
        self._handlers: dict[str, tuple[type[Command], Callable[[Script, Any], None]]] = {}
        self._allowances: dict[tuple[Script, str], TokenBucket] = {}
        self._mistaken: set[tuple[str, str]] = set()

    def register(self, kind: type[Command], handler: Callable[[Script, Any], None]) -> None:
        self._handlers[kind.__name__] = kind, handler

    def run(self, script: Script, name: str, fields: str, now: float) -> None:
        """Raises an error if the script must be stopped."""
        self._charge(script, "commands", 1, now)
        self._charge(script, "command_bytes", len(fields), now)
        kind, handler = self._handlers[name]
        try:
            command = msgspec.json.decode(fields, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            if (script.name, name) not in self._mistaken:
                self._mistaken.add((script.name, name))
                self._warn(f"the script {script.name} gave a bad value to {name}: {error}")
        else:
            handler(script, command)

    def forget(self, script: Script) -> None:
        for limit in self._rates:
            self._allowances.pop((script, limit), None)

    def _charge(self, script: Script, limit: str, amount: int, now: float) -> None:
        rate = self._rates[limit]
        if (script, limit) not in self._allowances:
            self._allowances[script, limit] = TokenBucket(rate, rate)
        if self._allowances[script, limit].spend(now, amount) < 0:
            raise LimitError(f"it asked for over the limit of {rate:,} a second (scripts.{limit})")
