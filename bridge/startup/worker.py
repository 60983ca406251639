"""The child process that compiles kernels, by running a small example of each."""

import socket
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from numba.core import event

from worldbridge.base import kernels
from worldbridge.base.process import Channel
from worldbridge.core.avatars.warmup import warm_up_avatars
from worldbridge.core.body.warmup import warm_up_body
from worldbridge.core.effects.warmup import warm_up_decals, warm_up_fracture
from worldbridge.core.warmup import warm_up_kernels
from worldbridge.startup import stamp
from worldbridge.startup.compiler import Compiled, Job, JobDone, Listed
from worldbridge.xr.render.gl.context import DisplayError, OffscreenContext


def _warm_up_renderer() -> None:
    """A machine that cannot draw needs none of these kernels."""
    with suppress(DisplayError), OffscreenContext():
        from worldbridge.xr.render.renderer import Renderer
        from worldbridge.xr.render.warmup import warm_up_renderer
        from worldbridge.xr.settings import RenderSettings

        warm_up_renderer(Renderer(RenderSettings()))


WARM_UPS: dict[Job, Callable[[], None]] = {
    "simulation": warm_up_kernels,
    "fracture": warm_up_fracture,
    "body": warm_up_body,
    "avatars": warm_up_avatars,
    "renderer": _warm_up_renderer,
    "decals": warm_up_decals,
}


class _Reporter(event.Listener):  # type: ignore[misc]
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def on_start(self, happening: Any) -> None:
        pass

    def on_end(self, happening: Any) -> None:
        self._channel.send(Compiled([_name(happening.data["dispatcher"].py_func)]))


def main(connection: socket.socket) -> None:
    channel = Channel(connection, Job)
    with suppress(ImportError, AttributeError, OSError):  # PyOpenGL's ways to say there is no GL
        import_module("worldbridge.xr.render.warmup")  # so that its kernels are listed
    functions = [kernel.function for kernel in kernels.KERNELS]
    sizes = {_name(function): len(function.__code__.co_code) for function in functions}
    sources = {kernels.__file__, *(function.__code__.co_filename for function in functions)}
    channel.send(Listed(sizes, stamp.times_of(sources)))
    event.register("numba:compile", _Reporter(channel))
    while (job := channel.wait()) is not None:
        WARM_UPS[job]()
        channel.send(Compiled([_name(kernel.function) for kernel in ready_kernels()]))
        channel.send(JobDone())


def ready_kernels() -> list[kernels.Kernel]:
    """Those that this process has compiled, or has found in the cache with all that they call."""
    ready = [kernel for kernel in kernels.KERNELS if kernel.dispatcher.signatures]
    for kernel in ready:
        called = map(kernel.function.__globals__.get, kernel.function.__code__.co_names)
        ready += {one for one in called if isinstance(one, kernels.Kernel) and one not in ready}
    return ready


def _name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"
