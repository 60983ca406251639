"""Decodes WAV, MP3, Ogg and FLAC files, and measures their bass and highs."""

import io
import re

import numpy as np
import soundfile
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.audio import LEVELS_A_SECOND, Audio

_RATES = range(1000, 384_001)
_BLOCK = 1 << 16
_BANDS = ((20.0, 250.0), (2000.0, 16_000.0))
_QUIETEST_DECIBELS = -60.0
_UNKNOWN_LENGTH = 1 << 62
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be \d+\)", re.MULTILINE)
_STREAMED_SIZE = 0x7FFF_0000
"""A program that writes a WAV file to a pipe cannot know its size, and claims at least this."""


def load_audio(data: bytes, limits: Limits) -> Audio:
    try:
        file = soundfile.SoundFile(io.BytesIO(data))
    except soundfile.LibsndfileError as error:
        raise AssetError(
            f"it is not a WAV, MP3, Ogg or FLAC file, or is damaged: {error.error_string}"
        ) from None
    with file:
        if file.samplerate not in _RATES:
            raise AssetError(
                f"it has {file.samplerate:,} samples a second, and not "
                f"{_RATES[0]:,} to {_RATES[-1]:,}"
            )
        try:
            samples = _decode(file, limits)
        except soundfile.LibsndfileError as error:
            raise AssetError(f"it is damaged or cut short: {error.error_string}") from None
        if _is_cut_short(file, len(samples), data):
            seconds = len(samples) / file.samplerate
            raise AssetError(f"it is cut short, after {seconds:.1f} s")
        if not len(samples):
            raise AssetError("it holds no sound")
        return Audio(samples, file.samplerate, _levels(samples, file.samplerate))


def _decode(file: soundfile.SoundFile, limits: Limits) -> NDArray[np.int16]:
    """Reads in blocks, since a header may claim any length."""
    blocks, count = [np.zeros((0, 2 if file.channels == 2 else 1), np.int16)], 0
    while len(block := file.read(_BLOCK, "float32", always_2d=True)):
        if file.channels > 2:
            block = block.mean(axis=1, keepdims=True)
        count += block.size
        limits.check("sound_samples", count, "it has at least {} samples")
        blocks.append((np.nan_to_num(block) * 32768).clip(-32768, 32767).astype(np.int16))
    return np.concatenate(blocks)


def _is_cut_short(file: soundfile.SoundFile, decoded: int, data: bytes) -> bool:
    if file.format == "OGG":
        return file.frames > _UNKNOWN_LENGTH or "lacks an end-of-stream" in file.extra_info
    if file.format == "MP3" and b"Xing" not in data and b"Info" not in data:
        return False  # with neither tag, its length is only an estimate
    if short := _SHORT_CHUNK.search(file.extra_info):
        return int(short[1]) < _STREAMED_SIZE
    return bool(decoded < file.frames < _UNKNOWN_LENGTH)


def _levels(samples: NDArray[np.int16], rate: int) -> NDArray[np.float32]:
    """Each band's power, on a scale of decibels on which a full-scale tone is 1."""
    width = rate // LEVELS_A_SECOND
    starts = np.arange(0, len(samples), rate / LEVELS_A_SECOND).astype(np.int64)
    window, pitches = np.hanning(width), np.fft.rfftfreq(width, 1 / rate)
    bands = np.array([(low <= pitches) & (pitches < high) for low, high in _BANDS]).T
    powers = []
    for some in np.array_split(starts, len(starts) // 256 + 1):
        rows = np.minimum(some[:, None] + np.arange(width), len(samples) - 1)
        spectra = np.fft.rfft(samples[rows].mean(axis=2) / 32768 * window)
        powers.append(np.abs(spectra) ** 2 @ bands * 4 / (width * window @ window))
    decibels = 10 * np.log10(np.concatenate(powers) + 1e-12)
    levels: NDArray[np.float32] = (1 - decibels / _QUIETEST_DECIBELS).clip(0, 1).astype(np.float32)
    return levels
