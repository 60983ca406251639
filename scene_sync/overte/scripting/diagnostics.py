"""What scripts print, the errors that they throw, and the names that they find missing."""

from collections import Counter

from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.overte.scripting.namespace import Namespace, Script
from worldbridge.scene_sync.overte.scripting.protocol import Command
from worldbridge.scene_sync.source.messages import Logged

MOST_LINES = 200
MOST_ERRORS = 3
MOST_MISSING = 20
MOST_IN_A_VISIT = 20_000
_LONGEST_LINE = 300


class Print(Command, frozen=True):
    text: str


class Threw(Command, frozen=True):
    text: str


class Missing(Command, frozen=True):
    name: str


class Diagnostics(Namespace):
    """The counts are for each script's name, so that loading one again does not renew them."""

    files = ("console.js",)

    def __init__(self, host: ScriptHost) -> None:
        self._warn, self._emit = host.session.warn, host.session.publisher.emit
        self._failed = host.roster.failed
        self._counts: Counter[tuple[str, type[Command]]] = Counter()
        self._total = 0
        self._missing: set[str] = set()
        host.handle(Print, self._print)
        host.handle(Threw, self._threw)
        host.handle(Missing, self._report_missing)

    def _print(self, script: Script, command: Print) -> None:
        if self._within(MOST_LINES, script, command):
            self._emit(Logged(f"{script.name}: {_line(command.text)}"))

    def _threw(self, script: Script, command: Threw) -> None:
        self._failed.add(script.entity)
        if self._within(MOST_ERRORS, script, command):
            self._warn(f"the script {script.name} failed: {_line(command.text)}")

    def _report_missing(self, script: Script, command: Missing) -> None:
        name = _line(command.name)
        if name not in self._missing and self._within(MOST_MISSING, script, command):
            self._missing.add(name)
            self._warn(f"the script {script.name} uses {name}, which does nothing here")

    def _within(self, limit: int, script: Script, command: Command) -> bool:
        if self._counts[script.name, type(command)] >= limit or self._total >= MOST_IN_A_VISIT:
            return False
        self._counts[script.name, type(command)] += 1
        self._total += 1
        return True


def _line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_LINE])
