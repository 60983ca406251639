"""OpenGL's names, textures, framebuffers and shader programs, thinly wrapped."""

import ctypes
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from numpy.typing import NDArray
from OpenGL import GL

from worldbridge.xr.render.gl.context import DisplayError

_WAIT_NANOSECONDS = 1_000_000_000


def create(creator: Callable[..., None], *target: int) -> int:
    name = ctypes.c_uint()
    creator(*target, 1, ctypes.byref(name))
    return name.value


def delete(deleter: Callable[..., None], *names: int) -> None:
    deleter(len(names), (ctypes.c_uint * len(names))(*names))


def address(array: NDArray[Any]) -> ctypes.c_void_p:
    """A pointer to a contiguous array, which the caller keeps alive."""
    return ctypes.c_void_p(array.ctypes.data)


def wait_for(fence: Any) -> None:
    """Blocks until the GPU has passed the fence, and deletes it."""
    waiting = fence, GL.GL_SYNC_FLUSH_COMMANDS_BIT, _WAIT_NANOSECONDS
    while GL.glClientWaitSync(*waiting) == GL.GL_TIMEOUT_EXPIRED:
        pass
    GL.glDeleteSync(fence)


def texture_2d(gl_format: int, width: int, height: int, samples: int = 1) -> int:
    if samples > 1:
        name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_MULTISAMPLE)
        GL.glTextureStorage2DMultisample(name, samples, gl_format, width, height, True)
    else:
        name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D)
        GL.glTextureStorage2D(name, 1, gl_format, width, height)
    return name


def framebuffer(*, colour: int = 0, depth: int = 0) -> int:
    name = create(GL.glCreateFramebuffers)
    GL.glNamedFramebufferTexture(name, GL.GL_COLOR_ATTACHMENT0, colour, 0)
    GL.glNamedFramebufferTexture(name, GL.GL_DEPTH_ATTACHMENT, depth, 0)
    return name


def program(*stages: str, **defines: int) -> int:
    """Stages are files in `shaders/`, named `*.vert`, `*.frag` or `*.comp` without `.glsl`."""
    kinds = {
        "vert": GL.GL_VERTEX_SHADER,
        "frag": GL.GL_FRAGMENT_SHADER,
        "comp": GL.GL_COMPUTE_SHADER,
    }
    name: int = GL.glCreateProgram()
    for stage in stages:
        head = ["#version 450 core", *(f"#define {key} {int(v)}" for key, v in defines.items())]
        if stage.endswith("vert"):
            head.append("#extension GL_ARB_shader_viewport_layer_array : require")
        shader = GL.glCreateShader(kinds[stage[-4:]])
        GL.glShaderSource(shader, "\n".join([*head, _source(stage, set())]))
        GL.glCompileShader(shader)
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            raise DisplayError(f"the driver refuses {stage}: {GL.glGetShaderInfoLog(shader)!r}")
        GL.glAttachShader(name, shader)
        GL.glDeleteShader(shader)
    GL.glLinkProgram(name)
    if not GL.glGetProgramiv(name, GL.GL_LINK_STATUS):
        raise DisplayError(f"the driver refuses {stages[-1]}: {GL.glGetProgramInfoLog(name)!r}")
    return name


def _source(name: str, included: set[str]) -> str:
    if name in included:
        return ""
    included.add(name)
    text = files("worldbridge.xr.render").joinpath("shaders", f"{name}.glsl").read_text()
    return re.sub(r'#include "(.+)\.glsl"', lambda found: _source(found[1], included), text)
