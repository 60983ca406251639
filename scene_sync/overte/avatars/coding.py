"""The compact forms in which avatars' rotations, scales, loudness and sets of joints travel."""

import math
import struct

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worldbridge.base.vectors import Quat

_HALF_ROOT = math.sqrt(0.5)
_STEP = 2 * _HALF_ROOT / 32767
_OTHERS = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
"""The components that are sent, by the one that is left out."""
_ORDER = np.array([[3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2], [0, 1, 2, 3]])
_UNIT_GAIN, _STEPS_TO_DOUBLE = 195, 12.0412
_LOUDNESS_AT_UNIT_GAIN = 1024 / 32768


def read_rotations(data: bytes) -> NDArray[np.float32]:
    """Quaternions of six bytes each. They leave out the largest component, which is negative."""
    words = np.frombuffer(data, ">u2").reshape(-1, 3).T.astype(np.int32, order="C")
    parts = np.empty((4, count := words.shape[1]), np.float32)
    parts[:3] = (words & 0x7FFF).astype(np.float32) * _STEP - _HALF_ROOT
    parts[3] = -np.sqrt(np.maximum(1 - (parts[:3] ** 2).sum(axis=0), 0))
    largest = words[0] >> 15 | words[1] >> 15 << 1
    places: NDArray[np.intp] = (_ORDER * count).take(largest, axis=0) + np.arange(count)[:, None]
    return parts.take(places)


def read_rotation(data: bytes) -> Quat:
    """One quaternion, for which NumPy would be slower."""
    words = struct.unpack(">3H", data)
    parts = [(word & 0x7FFF) * _STEP - _HALF_ROOT for word in words]
    largest = -math.sqrt(max(1 - math.hypot(*parts) ** 2, 0))
    parts.insert(words[0] >> 15 | words[1] >> 15 << 1, largest)
    x, y, z, w = parts
    return x, y, z, w


def write_rotations(rotations: ArrayLike) -> bytes:
    quaternions = np.asarray(rotations, np.float64).reshape(-1, 4)
    rows, largest = np.arange(len(quaternions))[:, None], np.abs(quaternions).argmax(axis=1)
    sign = np.where(quaternions[rows, largest[:, None]] > 0, -1, 1)
    steps = (quaternions[rows, _OTHERS[largest]] * sign + _HALF_ROOT) / _STEP
    words: NDArray[np.int64] = steps.clip(0, 32767).astype(np.int64)
    words[:, 0] |= (largest & 1) << 15
    words[:, 1] |= largest >> 1 << 15
    return words.astype(">u2").tobytes()


def read_translations(data: bytes, largest: float | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.frombuffer(data, "<i2").reshape(-1, 3).astype(np.float64) * (largest / 16384)


def write_translations(translations: ArrayLike) -> tuple[bytes, float]:
    """The vectors as shares of their largest component, and that component."""
    largest = float(np.abs(translations).max(initial=0.001))
    return np.round(np.multiply(translations, 16384 / largest)).astype("<i2").tobytes(), largest


def read_ratio(data: bytes) -> float:
    number = int.from_bytes(data, "little", signed=True)
    return number * 10 / 32767 if number > 0 else 10 - number * 1000 / 32768


def write_ratio(ratio: float) -> bytes:
    if ratio < 10:
        return struct.pack("<h", max(int(ratio * 32767 / 10), 1))
    return struct.pack("<h", int(min(ratio - 10, 1000) * -32768 / 1000))


def read_loudness(data: bytes) -> float:
    """A voice's mean absolute sample, where 1 is full scale."""
    steps = data[0] - _UNIT_GAIN
    return _LOUDNESS_AT_UNIT_GAIN * math.exp2(steps / _STEPS_TO_DOUBLE) if data[0] else 0.0


def write_loudness(loudness: float) -> bytes:
    if not loudness > 0:
        return b"\0"
    steps = math.log2(min(loudness, 1.0) / _LOUDNESS_AT_UNIT_GAIN) * _STEPS_TO_DOUBLE
    return bytes([min(max(round(steps) + _UNIT_GAIN, 0), 255)])


def read_mask(data: bytes, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little").view(bool)


def write_mask(mask: NDArray[np.bool_]) -> bytes:
    return np.packbits(mask, bitorder="little").tobytes()
