"""Script the simulated headset and controllers of a `with-monado` rig, and photograph its output.

    with Remote() as rig:
        rig.head.set(position=(0, 1.7, 0), orientation=yaw(30))
        rig.right.trigger, rig.right.a_click = 1.0, True
        rig.left.thumbstick[:] = 0.0, 1.0
        rig.send()

Poses are in STAGE space, in metres; quaternions are (x, y, z, w). The structures are the packet
that Monado 25's "remote" driver reads from its TCP port.
"""

import ctypes
import math
import os
import socket
import subprocess
from contextlib import contextmanager
from ctypes import c_bool, c_float
from pathlib import Path

from PIL import ImageGrab

ADDRESS = ("127.0.0.1", 4242)


def yaw(degrees):
    """The quaternion for a turn to the left."""
    half = math.radians(degrees) / 2
    return 0.0, math.sin(half), 0.0, math.cos(half)


def pitch(degrees):
    """The quaternion for a tilt upwards."""
    half = math.radians(degrees) / 2
    return math.sin(half), 0.0, 0.0, math.cos(half)


class _Packed(ctypes.Structure):
    def __setattr__(self, name, value):
        getattr(type(self), name)  # a misspelt button raises instead of doing nothing
        super().__setattr__(name, value)


class Pose(_Packed):
    _fields_ = [("orientation", c_float * 4), ("position", c_float * 3)]

    def set(self, position=None, orientation=None):
        if position is not None:
            self.position[:] = position
        if orientation is not None:
            self.orientation[:] = orientation


class Eye(_Packed):
    """`fov` is (left, right, up, down) in radians; `pose` is relative to the head."""

    _fields_ = [("fov", c_float * 4), ("pose", Pose), ("_unused", ctypes.c_uint32)]


class Controller(_Packed):
    """A Valve Index controller. `curl` runs from the little finger to the thumb, 0 to 1."""

    _fields_ = [
        ("pose", Pose),
        ("linear_velocity", c_float * 3),
        ("angular_velocity", c_float * 3),
        ("curl", c_float * 5),
        *((name, c_float) for name in ("trigger", "squeeze", "squeeze_force")),
        ("thumbstick", c_float * 2),
        ("trackpad_force", c_float),
        ("trackpad", c_float * 2),
        ("hand_tracked", c_bool),
        ("active", c_bool),
        *(
            (f"{button}_{event}", c_bool)
            for button in ("system", "a", "b", "trigger", "thumbstick")
            for event in ("click", "touch")
        ),
        ("trackpad_touch", c_bool),
    ]


class Remote(_Packed):
    """The devices' current state. Change fields, then `send()`. One connection at a time."""

    _fields_ = [
        ("_version", ctypes.c_char * 8),
        ("eyes", Eye * 2),
        ("head", Pose),
        ("use_eyes", c_bool),
        ("left", Controller),
        ("right", Controller),
    ]
    _socket = _defaults = None

    def __init__(self):
        _setting("XR_RIG")  # outside a rig, the port may belong to a real headset's runtime
        size = ctypes.sizeof(self)
        self._socket = socket.create_connection(ADDRESS, timeout=5)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._socket.makefile("rb") as stream:
            self._defaults, current = stream.read(size), stream.read(size)
        if len(current) != size:
            raise ConnectionError("Monado closed the connection")
        ctypes.memmove(ctypes.byref(self), current, size)
        self._version = b"mndrmt3"

    def send(self):
        """Monado does not acknowledge: poll the application until it shows the change."""
        self._socket.sendall(bytes(self))

    def reset(self):
        """Put the head and controllers back where they started, with nothing pressed."""
        ctypes.memmove(ctypes.byref(self), self._defaults, len(self._defaults))
        self._version = b"mndrmt3"
        self.send()

    def close(self):
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def screenshot():
    """What the compositor shows, as a 960x540 Pillow image with the left eye on the left."""
    return ImageGrab.grab(xdisplay=_setting("XR_RIG_COMPOSITOR_DISPLAY"))


def service(action):
    """Start, stop, kill, freeze or thaw this rig's Monado, and return when that is done."""
    subprocess.run([_setting("XR_RIG"), "--service", action], check=True)


@contextmanager
def only_listening():
    """In Monado's place, a socket that accepts nobody, as WiVRn's is until a headset connects."""
    service("stop")
    path = Path(_setting("XR_RIG_DIR"), "monado_comp_ipc")
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen(8)
        yield listener


def recentre():
    """As the headset's own button does on WiVRn, it moves the local spaces and not the stage."""
    _setting("XR_RIG")
    subprocess.run(["monado-ctl", "-c"], check=True, capture_output=True)


def _setting(name):
    if name not in os.environ:
        raise RuntimeError("run this under tests/rig/with-monado")
    return os.environ[name]
