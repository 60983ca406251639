"""The process that tries the OpenXR runtime until it has a headset.

It may wait for days, so it calls the loader directly: importing pyopenxr takes 70 MB.
"""

import ctypes
import os
import socket
import time
from typing import Literal, NamedTuple

from worldbridge.base.process import Channel

Report = Literal["trying", "not installed", "not running", "no headset", "ready"]
_RETRY_SECONDS = 1.0


class Trial(NamedTuple):
    loader: str
    instance_info: bytes
    """An `XrInstanceCreateInfo` with no pointer set."""
    system_info: bytes


def main(connection: socket.socket) -> None:
    channel = Channel(connection, Trial)
    trial = channel.wait()
    if os.environ.get("WORLDBRIDGE_LOG") != "debug":  # each failure prints several lines
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    loader = ctypes.CDLL(trial.loader)
    while True:
        channel.send("trying")
        channel.send(report := _try(loader, trial))
        if report == "ready":
            return
        time.sleep(_RETRY_SECONDS)


def _try(loader: ctypes.CDLL, trial: Trial) -> Report:
    count, instance, system = ctypes.c_uint32(), ctypes.c_uint64(), ctypes.c_uint64()
    if loader.xrEnumerateInstanceExtensionProperties(None, 0, ctypes.byref(count), None) < 0:
        return "not installed"
    if loader.xrCreateInstance(trial.instance_info, ctypes.byref(instance)) < 0:
        return "not running"
    result = loader.xrGetSystem(instance, trial.system_info, ctypes.byref(system))
    loader.xrDestroyInstance(instance)
    return "no headset" if result < 0 else "ready"
