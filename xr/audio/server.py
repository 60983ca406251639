"""Finds out whether a sound server is running.

OpenAL chooses its back end once in a process. If it first looked while the server was down, it
would have none for good.
"""

import ctypes
import os
from ctypes import c_void_p

from worldbridge.xr.audio.openal import MissingLibraryError, SoundError

_NO_AUTOSPAWN = 1
_READY = 4
"""A connection's states before this one are on the way to it, and those after it are failures."""


def require_server() -> None:
    """Raises unless PipeWire or PulseAudio answers, or the user has chosen another back end."""
    if (os.environ.get("ALSOFT_DRIVERS") or "pulse") != "pulse":
        return
    try:
        pulse = ctypes.CDLL("libpulse.so.0")
    except OSError as error:
        raise MissingLibraryError(
            f"libpulse cannot be loaded (on Debian: apt install libpulse0): {error}"
        ) from None
    for function in (pulse.pa_mainloop_new, pulse.pa_mainloop_get_api, pulse.pa_context_new):
        function.restype = c_void_p
    loop = c_void_p(pulse.pa_mainloop_new())
    context = c_void_p(pulse.pa_context_new(c_void_p(pulse.pa_mainloop_get_api(loop)), b"probe"))
    try:
        if pulse.pa_context_connect(context, None, _NO_AUTOSPAWN, None) >= 0:
            while pulse.pa_context_get_state(context) < _READY:
                pulse.pa_mainloop_iterate(loop, True, None)
        if pulse.pa_context_get_state(context) != _READY:
            raise SoundError("neither PipeWire nor PulseAudio answers")
    finally:
        pulse.pa_context_disconnect(context)
        pulse.pa_context_unref(context)
        pulse.pa_mainloop_free(loop)
