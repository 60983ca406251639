"""Which window system to use. This imports no graphics library."""

import os
from collections.abc import Mapping
from typing import Literal

Platform = Literal["x11", "wayland"]


def window_platform(environment: Mapping[str, str] = os.environ) -> Platform | None:
    """X11 is preferred even under Wayland, since every OpenXR runtime takes a GLX context."""
    if environment.get("DISPLAY"):
        return "x11"
    return "wayland" if environment.get("WAYLAND_DISPLAY") else None


def has_desktop() -> bool:
    return window_platform() is not None
