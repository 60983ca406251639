"""OpenGL's objects, thinly wrapped: names, growing buffers and shader programs."""

import ctypes
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_4_5 as raw

from worldbridge.xr.context import DisplayError


def create(creator: Callable[..., None], *target: int) -> int:
    name = ctypes.c_uint()
    creator(*target, 1, ctypes.byref(name))
    return name.value


def delete(deleter: Callable[..., None], *names: int) -> None:
    deleter(len(names), (ctypes.c_uint * len(names))(*names))


def address(array: NDArray[Any]) -> ctypes.c_void_p:
    """Of a contiguous array, which the caller keeps alive."""
    return ctypes.c_void_p(array.ctypes.data)


def texture_2d(layout: int, width: int, height: int, samples: int = 1) -> int:
    if samples > 1:
        name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_MULTISAMPLE)
        GL.glTextureStorage2DMultisample(name, samples, layout, width, height, True)
    else:
        name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D)
        GL.glTextureStorage2D(name, 1, layout, width, height)
    return name


def framebuffer(*, colour: int = 0, depth: int = 0) -> int:
    name = create(GL.glCreateFramebuffers)
    GL.glNamedFramebufferTexture(name, GL.GL_COLOR_ATTACHMENT0, colour, 0)
    GL.glNamedFramebufferTexture(name, GL.GL_DEPTH_ATTACHMENT, depth, 0)
    return name


class Buffer:
    """It keeps its name as it grows, so whatever it is bound to stays bound."""

    def __init__(self, binding: int | None = None) -> None:
        self.name = create(GL.glCreateBuffers)
        self.size = 0
        self.discard(256)
        if binding is not None:
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, self.name)

    def discard(self, size: int) -> None:
        """Makes room, and may lose what it held. New room is zeroed."""
        if size > self.size:
            self.size = (max(size, self.size * 3 // 2) + 255) // 256 * 256
            GL.glNamedBufferData(self.name, self.size, None, GL.GL_DYNAMIC_DRAW)
            GL.glClearNamedBufferData(
                self.name, GL.GL_R32UI, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None
            )

    def reserve(self, size: int) -> None:
        """Makes room, and keeps what it held."""
        if size > self.size:
            spare, held = create(GL.glCreateBuffers), self.size
            GL.glNamedBufferData(spare, held, None, GL.GL_STREAM_COPY)
            GL.glCopyNamedBufferSubData(self.name, spare, 0, 0, held)
            self.discard(max(size, 2 * held))
            GL.glCopyNamedBufferSubData(spare, self.name, 0, 0, held)
            delete(GL.glDeleteBuffers, spare)

    def write(self, offset: int, array: NDArray[Any]) -> None:
        raw.glNamedBufferSubData(self.name, offset, array.nbytes, address(array))

    def fill(self, array: NDArray[Any]) -> None:
        self.discard(array.nbytes)
        self.write(0, array)

    def close(self) -> None:
        delete(GL.glDeleteBuffers, self.name)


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


def vertex_array(
    vertices: Buffer,
    dtype: np.dtype[Any],
    *,
    indices: Buffer | None = None,
    entries: Buffer | None = None,
) -> int:
    """An attribute for each field, with integers normalised. `entries` feed location 7."""
    kinds = {
        "<f4": GL.GL_FLOAT,
        "<f2": GL.GL_HALF_FLOAT,
        "<i2": GL.GL_SHORT,
        "|u1": GL.GL_UNSIGNED_BYTE,
    }
    name = create(GL.glCreateVertexArrays)
    GL.glVertexArrayVertexBuffer(name, 0, vertices.name, 0, dtype.itemsize)
    for location, (field, offset, *_) in enumerate((dtype.fields or {}).values()):
        # A packed normal stays whole, so that the shader can tell the mark for "flat".
        normalised = field.base.kind == "u"
        GL.glEnableVertexArrayAttrib(name, location)
        GL.glVertexArrayAttribFormat(
            name, location, field.shape[0], kinds[field.base.str], normalised, offset
        )
        GL.glVertexArrayAttribBinding(name, location, 0)
    if indices:
        GL.glVertexArrayElementBuffer(name, indices.name)
    if entries:
        GL.glVertexArrayVertexBuffer(name, 1, entries.name, 0, 4)
        GL.glVertexArrayBindingDivisor(name, 1, 1)
        GL.glEnableVertexArrayAttrib(name, 7)
        GL.glVertexArrayAttribIFormat(name, 7, 1, GL.GL_UNSIGNED_INT, 0)
        GL.glVertexArrayAttribBinding(name, 7, 1)
    return name
