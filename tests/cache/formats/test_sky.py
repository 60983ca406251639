"""Each layout of a skybox, painted with the direction that each of its texels stands for."""

import struct

import numpy as np
import pytest
from PIL import Image

from worldbridge.cache.formats.image import decode
from worldbridge.cache.formats.sky import as_panorama
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.texture import srgb_bytes

SIDE = 16
T, S = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE * 2 - 1
ONE = np.ones_like(S)
# The directions of a cube's faces, from OpenGL's specification.
FACES = [(ONE, -T, -S), (-ONE, -T, S), (S, ONE, T), (S, -ONE, -T), (S, -T, ONE), (-S, -T, -ONE)]
# Overte's: each face's column and row, and whether it is mirrored across (else up and down).
LAYOUTS = {
    (1, 6): [(0, 0, 1), (0, 1, 1), (0, 2, 0), (0, 3, 0), (0, 4, 1), (0, 5, 1)],
    (4, 3): [(2, 1, 1), (0, 1, 1), (1, 0, 0), (1, 2, 0), (3, 1, 1), (1, 1, 1)],
    (3, 4): [(2, 1, 1), (0, 1, 1), (1, 0, 0), (1, 2, 0), (1, 3, 0), (1, 1, 1)],
}


def light_towards(x, y, z):
    way = np.stack([x, y, z], axis=-1)
    return (0.6 + 0.4 * way / np.linalg.norm(way, axis=-1, keepdims=True)).astype(np.float32)


def error_of(image):
    down, across = (np.mgrid[: 2 * SIDE, : 4 * SIDE] + 0.5) * np.pi / (2 * SIDE)
    ways = np.sin(down) * np.sin(across), np.cos(down), -np.sin(down) * np.cos(across)
    return np.abs(np.asarray(as_panorama(image), int) - srgb_bytes(light_towards(*ways))).max()


@pytest.mark.parametrize(("grid", "cells"), LAYOUTS.items())
def test_a_strip_or_cross_faces_as_in_overte(grid, cells):
    image = Image.new("RGB", (grid[0] * SIDE, grid[1] * SIDE))
    for face, (column, row, across) in zip(FACES, cells, strict=True):
        pixels = np.flip(srgb_bytes(light_towards(*face)), across)
        image.paste(Image.fromarray(pixels), (column * SIDE, row * SIDE))
    assert error_of(image) < 8


def test_a_baked_cube_of_packed_floats():
    light = np.array([light_towards(*face) for face in FACES], np.float16)
    red, green, blue = np.moveaxis(light.view(np.uint16).astype("<u4"), -1, 0)
    words = red >> 4 | green >> 4 << 11 | blue >> 5 << 22
    header = 0x04030201, 0x8C3B, 4, 0x1907, 0x8C3A, 0x1907, SIDE, SIDE, 0, 0, 6, 1, 0, 4 * SIDE**2
    data = b"\xabKTX 11\xbb\r\n\x1a\n" + struct.pack("<14I", *header) + words.tobytes()
    assert error_of(decode(data, Limits())) < 8
