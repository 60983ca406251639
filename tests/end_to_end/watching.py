"""Looks at what Monado's compositor and the desktop really show."""

import math
import os
import re
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

from tests.rig import remote
from tests.support.daemon import Daemon, box, eventually

RED, GREEN, BLUE, GREY = (255, 0, 0), (0, 255, 0), (0, 0, 255), (128, 128, 128)
EYE_HEIGHT, EYE_SEPARATION = 1.7, 0.063
CAMERA = {"position": [0, EYE_HEIGHT, 0], "look_at": [0, EYE_HEIGHT, -1]}
FOV = (-0.7, 0.7, 0.75, -0.75)
PANEL_FOV = (-0.7418, 0.7418, 0.7787, -0.7787)
"""The compositor redraws our picture for its panels, whatever field of view the eyes report."""


def unlit(colour):
    return {"color": [*(channel / 255 for channel in colour), 1], "unlit": True}


def card(number, colour, x=0.0, y=0.0, z=-2.0, side=0.3, **more):
    """A thin square, placed from the visitor's eyes."""
    return box(number, (x, EYE_HEIGHT + y, z), (side, side, 0.001), material=unlit(colour), **more)


def floor():
    return box(99, (0, -0.5, 0), (30, 1, 30), material=unlit((0, 0, 0)))


def spot(pixels, colour):
    """The middle of what has just this colour, or None."""
    rows, columns = np.nonzero(np.abs(pixels[..., :3].astype(int) - colour).max(axis=2) <= 2)
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) > 20 else None


def in_eyes(colour):
    return [spot(half, colour) for half in np.hsplit(np.asarray(remote.screenshot()), 2)]


def on_desktop(colour, screen=None):
    return spot(np.asarray(ImageGrab.grab(xdisplay=screen or os.environ["DISPLAY"])), colour)


def projected(point, side, *, yaw=0.0, fov=PANEL_FOV):
    """Where one eye sees a point that is given from between the eyes."""
    x, y, z = point[0] - EYE_SEPARATION * (side - 0.5), point[1], point[2]
    cos, sin = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
    x, z = x * cos - z * sin, x * sin + z * cos
    left, right, up, down = map(math.tan, fov)
    return 480 * (x / -z - left) / (right - left), 540 * (up - y / -z) / (up - down)


def wait_to_see(colour, places, within=1.5):
    seen = []

    def matches():
        seen[:] = in_eyes(colour)
        return all(s and math.dist(s, p) <= within for s, p in zip(seen, places, strict=True))

    try:
        eventually(matches, pause=0.2)
    except TimeoutError:
        raise AssertionError(f"{colour} is at {seen}, not {places}") from None


@contextmanager
def wearing(fovs=(FOV, FOV), cant=0.0):
    """The headset, on someone who stands at the stage's middle with their hands out of sight."""
    with remote.Remote() as rig:
        rig.head.set((0, EYE_HEIGHT, 0), remote.yaw(0))
        rig.use_eyes = True
        for side, eye in enumerate(rig.eyes):
            eye.fov[:] = fovs[side]
            eye.pose.set((EYE_SEPARATION * (side - 0.5), 0, 0), remote.yaw(cant * (1 - 2 * side)))
        for hand in (rig.left, rig.right):
            hand.pose.set((0, 1, 1), remote.yaw(180))
        rig.send()
        yield rig


def complaints(log):
    return re.findall(r".*(?:VALID_ERROR|VALID_WARNING|OpenGL says|Traceback).*", log)


@contextmanager
def clean_daemon(folder, *arguments, **options):
    """A daemon of which neither the validation layer nor the GL driver may complain."""
    with Daemon(folder / "daemon.log", *arguments, **options) as daemon:
        yield daemon
        daemon.process.terminate()
        assert daemon.process.wait(10) == 0
        assert not complaints(daemon.log)
