"""The process that runs a world's scripts. It gives each a turn, and meters time and memory."""

import math
import socket
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from importlib.resources import files

from msgspec import Raw, json
from wasmtime import Trap, WasmtimeError

from worldbridge.base.process import Channel
from worldbridge.base.token_bucket import TokenBucket
from worldbridge.scene_sync.overte.scripting import quickjs
from worldbridge.scene_sync.overte.scripting.protocol import Boot, Done, File, Need, Tick

_EARNED_SHARE = 0.1
"""The processor time that a script earns in each second."""
_SHARED_ALLOWANCES = 5
_LEAST_TURN_SECONDS = 0.05
_GRACE_SECONDS = 0.5
"""How long a script has to notice its interruption, before the engine is given up."""
_BOOKKEEPING_SECONDS = 10.0
_SPARE_BYTES = 32 << 20
"""Memory beyond the limit, so that the limit is noticed before allocations fail."""
_FAILURES = (Trap, WasmtimeError, quickjs.ScriptError)


def main(connection: socket.socket) -> None:
    channel = Channel(connection, Boot | Tick | File)
    sandbox = None
    while message := channel.wait():
        if isinstance(message, Boot):
            if sandbox:
                sandbox.close()
            sandbox = _Sandbox(message, channel)
        elif sandbox and isinstance(message, Tick):
            channel.send(sandbox.tick(message))


class _Sandbox:
    def __init__(self, boot: Boot, channel: Channel) -> None:
        self._limits, self._channel = boot.limits, channel
        self._most_bytes = boot.limits.megabytes << 20
        self._running = self._size = 0
        self._deadline = math.inf
        """The process's CPU time at which the running code is interrupted."""
        self._halted = False
        self._time: defaultdict[int, TokenBucket] = defaultdict(
            lambda: TokenBucket(_EARNED_SHARE, boot.limits.seconds)
        )
        self._shared_time = TokenBucket(1.0, _SHARED_ALLOWANCES * boot.limits.seconds)
        """Bounds scripts that start other scripts, each of which has time of its own."""
        self._growth: Counter[int] = Counter()
        """How much the engine's memory has grown in each script's turns."""
        self._engine = engine = quickjs.QuickJS(
            self._most_bytes + _SPARE_BYTES, self._fetch, self._must_stop
        )
        entries = engine.evaluate(_program(boot))
        self._begin, self._enter, self._leave, self._finish = (
            engine.member(entries, name) for name in ("begin", "enter", "leave", "finish")
        )
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._engine.close()

    def tick(self, tick: Tick) -> Done:
        began, engine = time.process_time(), self._engine
        engine.date = tick.date
        stopped: dict[int, str] = {}
        try:
            self._allow(0, _BOOKKEEPING_SECONDS)
            batch = json.encode([tick.time, round(tick.date * 1000), Raw(tick.events)])
            waiting = engine.exchange(self._begin, batch)
            self._size = engine.size
            for script in json.decode(waiting, type=list[int]):
                if reason := self._turn(script, tick.time):
                    stopped[script] = reason
            self._allow(0, _BOOKKEEPING_SECONDS)
            answer = engine.exchange(self._finish, json.encode([*stopped]))
        except _FAILURES as error:
            stopped |= self._blame(error)
            return Done(stopped=stopped, broken=True, seconds=time.process_time() - began)
        finally:
            self._deadline = math.inf
        due, _, commands = answer.partition(b" ")
        seconds = time.process_time() - began
        return Done(commands, json.decode(due, type=float | None), stopped, seconds=seconds)

    def _turn(self, script: int, now: float) -> str:
        """Runs what a script has waiting. Returns why it must stop, if it must."""
        engine = self._engine
        shared = max(self._shared_time.left(now), _LEAST_TURN_SECONDS)
        self._allow(script, allowed := min(self._time[script].left(now), shared))
        began, size = time.process_time(), self._size
        try:
            with suppress(quickjs.ScriptError):  # only an interruption gets this far
                engine.call(self._enter)
            engine.run_jobs()
        finally:
            self._size = engine.size
            self._growth[script] += self._size - size
        if self._size > self._most_bytes:
            raise quickjs.ScriptError
        self._allow(script, self._limits.seconds)
        engine.call(self._leave)
        used = time.process_time() - began
        self._time[script].spend(now, used)
        self._shared_time.spend(now, used)
        return self._too_slow if used > allowed else ""

    @property
    def _too_slow(self) -> str:
        return f"it ran for over the limit of {self._limits.seconds:g} s (scripts.seconds)"

    def _blame(self, error: Exception) -> dict[int, str]:
        """Names the script that broke the engine, if one did."""
        if self._engine.size > self._most_bytes and +self._growth:
            limit = f"{self._limits.megabytes:,} MB (scripts.megabytes)"
            return {self._growth.most_common(1)[0][0]: f"it filled the memory limit of {limit}"}
        if not self._running:
            return {}
        if time.process_time() > self._deadline:
            return {self._running: self._too_slow}
        if isinstance(error, quickjs.ScriptError):
            return {self._running: "it changed what all scripts share"}
        return {self._running: "it recursed too deeply, or crashed the engine"}

    def _allow(self, script: int, seconds: float) -> None:
        self._running, self._halted = script, False
        self._deadline = time.process_time() + seconds

    def _must_stop(self) -> bool:
        if self._deadline == math.inf:
            return False
        late = time.process_time() > self._deadline
        return late or self._halted or self._engine.size > self._most_bytes

    def _watch(self) -> None:
        """Ends a call that never polls for interruptions, such as a long sort."""
        while not self._closed.wait(_GRACE_SECONDS / 2):
            if time.process_time() > self._deadline + _GRACE_SECONDS:
                quickjs.abort()

    def _fetch(self, url: str) -> str:
        self._channel.send(Need(self._running, url))
        file = self._channel.wait() or File(url, halt=True)
        self._halted |= file.halt
        return json.encode(file).decode()


def _program(boot: Boot) -> str:
    """Joins the API's files. Each is the body of a function, which is given `host`."""
    folder = files(__package__) / "js"
    bodies = ((folder / name).read_text("utf-8") for name in boot.files)
    parts = "".join(f"(function (host) {{{body}\n}})(host);" for body in bodies)
    host = json.encode({"limits": boot.limits}).decode()
    return f'"use strict"; ((host) => {{{parts} return host.entries;}})({host})'
