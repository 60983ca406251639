"""Questions for drivers and runtimes. Each is asked in a child, since they crash and freeze."""

import os
import select
import socket
from collections.abc import Callable

from msgspec import Struct

from worldbridge.base.process import Channel, Child, reap
from worldbridge.xr.settings import DisplaySettings

_SECONDS = 30.0
_RUNTIME_SECONDS = 5.0


class Answer(Struct, frozen=True):
    values: list[str] = []
    error: str = ""
    frozen: bool = False


class _Question(Struct):
    probe: str
    display: DisplaySettings


def ask(probe: Callable[[DisplaySettings], list[str]], display: DisplaySettings) -> Answer:
    child = Child(f"{__name__}:main")
    try:
        channel = Channel(child.socket, Answer)
        channel.send(_Question(probe.__name__, display))
        if (started := channel.wait()) and started.error:
            return Answer(error=started.error)
        seconds = _RUNTIME_SECONDS if probe is headset else _SECONDS
        answer: Answer | None = channel.receive()
        if answer is None and not select.select([child.socket], [], [], seconds)[0]:
            return Answer(error=f"no answer within {seconds:g} s", frozen=True)
        return answer or channel.wait() or Answer(error="it crashed the process that tried it")
    finally:
        child.end(grace=1.0)
        reap(wait=True)


def main(connection: socket.socket) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # drivers and loaders are talkative
    channel = Channel(connection, _Question)
    question = channel.wait()
    known = opengl, window, loader, extensions, headset, sound
    probes = {probe.__name__: probe for probe in known}
    try:
        # On a busy machine importing is slow, so the time limit starts after it.
        if question.probe in (loader.__name__, extensions.__name__, headset.__name__):
            loader(question.display)
        channel.send(Answer())
        channel.send(Answer(probes[question.probe](question.display)))
    except Exception as error:
        channel.send(Answer(error=str(error)))


def opengl(display: DisplaySettings) -> list[str]:
    """Gives the GPU and driver that draw without a window."""
    from worldbridge.xr.gpus import use_gpu
    from worldbridge.xr.render.gl.context import OffscreenContext

    with OffscreenContext(gpu=use_gpu(display.gpu)) as context:
        return [context.description]


def window(display: DisplaySettings) -> list[str]:
    """Opens a hidden window, and gives its binding: `glx` or `egl`."""
    from worldbridge.xr.desktop.window import WindowContext
    from worldbridge.xr.gpus import use_gpu

    use_gpu(display.gpu)
    with WindowContext(display.window, egl=display.binding == "egl") as context:
        return [context.api]


def loader(display: DisplaySettings) -> list[str]:
    """Gives pyopenxr's version."""
    import xr

    return [xr.__version__]


def extensions(display: DisplaySettings) -> list[str]:
    """Gives the runtime's extensions. It need not be running."""
    import xr

    return sorted(e.extension_name.decode() for e in xr.enumerate_instance_extension_properties())


def headset(display: DisplaySettings) -> list[str]:
    """Gives the runtime's name and version, and then the headset's name if there is one."""
    import xr

    instance = xr.create_instance(xr.InstanceCreateInfo())
    try:
        about = xr.get_instance_properties(instance)
        runtime = f"{about.runtime_name.decode(errors='replace')} {about.runtime_version}"
        try:
            system = xr.get_system(instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY))
        except xr.XrException:
            return [runtime]
        name = xr.get_system_properties(instance, system).system_name
        return [runtime, name.decode(errors="replace")]
    finally:
        xr.destroy_instance(instance)


def sound(display: DisplaySettings) -> list[str]:
    """Gives the default sound device, and then "HRTF" if that works."""
    from worldbridge.xr.audio.device import open_default_device

    device = open_default_device()
    return [device.description, "HRTF"] if device.has_hrtf else [device.description]
