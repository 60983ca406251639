"""Has child processes compile every kernel into Numba's cache, and follows their progress."""

import logging
import os
import select
import sys
from typing import Literal, Self, get_args

from msgspec import Struct

from worldbridge.base import kernels
from worldbridge.base.process import Channel, Child, reap
from worldbridge.startup import stamp
from worldbridge.system.terminal import ProgressLine

log = logging.getLogger(__name__)

Job = Literal["fracture", "simulation", "renderer", "avatars", "body", "decals"]
"""The kernels that one child compiles together. The slowest go first."""
_BAR_WIDTH = 30
_PAUSE = 0.2


class Listed(Struct, tag=True):
    """A child's first message."""

    sizes: dict[str, int]
    """Of every kernel's bytecode, which compiling takes about as long as."""
    sources: stamp.Times


class Compiled(Struct, tag=True):
    kernels: list[str]


class JobDone(Struct, tag=True):
    pass


class Compiler:
    """Call `poll` until it is `finished`. Only `wait` blocks."""

    def __init__(self) -> None:
        self._jobs: list[Job] = list(get_args(Job))
        self._children: dict[Channel, Child] = {}
        self._listed = Listed({}, {})
        self._compiled: set[str] = set()
        self._failed = False
        self._line = ProgressLine()
        for _ in range(min(len(os.sched_getaffinity(0)), len(self._jobs))):
            child = Child("worldbridge.startup.worker:main")
            self._children[channel := Channel(child.socket, Listed | Compiled | JobDone)] = child
            channel.send(self._jobs.pop(0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._line.clear()
        for child in self._children.values():
            child.end()
        reap(wait=True)

    @property
    def finished(self) -> bool:
        return not self._children

    @property
    def percent(self) -> int:
        sizes = self._listed.sizes
        done = sum(sizes.get(name, 0) for name in self._compiled)
        return 100 if self.finished else 99 * done // max(sum(sizes.values()), 1)

    def poll(self) -> None:
        """Takes in the children's news, and shows it if there is a terminal."""
        for channel in list(self._children):
            self._read(channel)
        if self._line.due:
            bar = ("#" * (self.percent * _BAR_WIDTH // 100)).ljust(_BAR_WIDTH, ".")
            self._line.show(f"Compiling for this machine [{bar}] {self.percent}%")

    def wait(self) -> None:
        """Sleeps until there is news from a child."""
        poll = select.poll()
        for channel in self._children:
            poll.register(channel.socket, select.POLLIN)
        poll.poll(_PAUSE * 1000)

    def _read(self, channel: Channel) -> None:
        while (message := channel.receive()) is not None:
            match message:
                case Listed():
                    self._listed = message
                case Compiled():
                    self._compiled.update(message.kernels)
                case JobDone() if self._jobs:
                    channel.send(self._jobs.pop(0))
                case JobDone():
                    self._end(channel)
                    return
        if channel.closed:
            log.warning("a process that compiles has died, so what it left is compiled when needed")
            self._failed = True
            self._end(channel)

    def _end(self, channel: Channel) -> None:
        self._children.pop(channel).end()
        if self.finished and not self._failed:
            try:
                stamp.write(self._listed.sources)
            except OSError as error:
                log.warning("cannot write to %s: %s", kernels.cache_folder(), error.strerror)


def compile_all() -> None:
    """Returns once the kernels are compiled: at once, unless this is the first time."""
    if not stamp.is_current():
        with Compiler() as compiler:
            while not compiler.finished:
                compiler.wait()
                compiler.poll()


def compile_if_watched() -> None:
    """For commands that need only some kernels. With no terminal, each compiles when it is used."""
    if sys.stderr.isatty():
        compile_all()
