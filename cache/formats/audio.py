"""Decodes WAV, MP3, Ogg and FLAC files, and measures their bass and highs."""

import io
import re
from collections.abc import Iterator

import miniaudio
import numpy as np
import soundfile
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.cache.types.audio import LEVELS_A_SECOND, Audio

_RATES = range(1000, 384_001)
_BLOCK = 1 << 14
_BANDS = ((20.0, 250.0), (2000.0, 16_000.0))
_QUIETEST_DECIBELS = -60.0
_UNKNOWN_LENGTH = 1 << 62
_ID3_HEADER, _OGG_HEADER = 10, 27
_OGG_FIRST_PAGE, _OGG_LATER_PAGE = b"OggS\0\2", b"OggS\0\0"
_MP3_LENGTH_TAG = re.compile(rb"(?:Xing|Info)\0\0\0")
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be \d+\)", re.MULTILINE)
_STREAMED_SIZE = 0x7FFF_0000
"""A program that writes a WAV file to a pipe cannot know its size, and claims at least this."""


class _File(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after each read, which fails in a FLAC of unstated length."""
        return False


def load_audio(data: bytes, limits: Limits) -> Audio:
    data = _without_padding(data)
    try:
        file = _File(io.BytesIO(data))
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
        samples, whole = _decode(file, data, limits)
        if not len(samples):
            raise AssetError("it holds no sound" if whole else "it is damaged or cut short")
        rate, fault = file.samplerate, "" if whole else "it is damaged or cut short"
        if _is_joined(file, data):
            fault = "it is several files joined together"
        warnings = (f"{fault}, and ends after {len(samples) / rate:.1f} s",) if fault else ()
        return Audio(samples, rate, _levels(samples, rate), warnings)


def duration_of(path: str) -> float:
    """The seconds that a file says it lasts, without decoding it."""
    try:
        header = soundfile.info(path)
        # libsndfile only guesses an MP3's length.
        if header.format == "MP3":
            header = miniaudio.mp3_get_file_info(path)
        return float(header.duration)
    except (soundfile.LibsndfileError, miniaudio.DecodeError):
        raise AssetError("it is not a WAV, MP3, Ogg or FLAC file, or is damaged") from None


def _without_padding(data: bytes) -> bytes:
    """Some taggers leave zeros between an ID3 tag and the sound, and libsndfile stops at them."""
    if not data.startswith(b"ID3"):
        return data
    size = sum(byte << shift for byte, shift in zip(data[6:10], (21, 14, 7, 0), strict=False))
    end = _ID3_HEADER + size
    return data[end:].lstrip(b"\0") if data.startswith(b"\0", end) else data


def _decode(
    file: soundfile.SoundFile, data: bytes, limits: Limits
) -> tuple[NDArray[np.int16], bool]:
    """Returns the samples that can be read, and whether they are all that there should be."""
    blocks, count = [np.zeros((0, 2 if file.channels == 2 else 1), np.int16)], 0
    try:
        for block in _mp3_blocks(file, data) if file.format == "MP3" else _blocks(file):
            count += block.size
            limits.check("sound_samples", count, "it has at least {} samples")
            blocks.append(block)
    except (soundfile.LibsndfileError, miniaudio.DecodeError):
        return np.concatenate(blocks), False
    return np.concatenate(blocks), not _is_cut_short(file, sum(map(len, blocks)), data)


def _blocks(file: soundfile.SoundFile) -> Iterator[NDArray[np.int16]]:
    """Reads a little at a time, since a header may claim any length."""
    while len(block := file.read(_BLOCK, "float32", always_2d=True)):
        block = np.nan_to_num(block).clip(-1, 32767 / 32768)
        if file.channels > 2:
            block = block.mean(axis=1, keepdims=True)
        yield (block * 32768).astype(np.int16)


def _mp3_blocks(file: soundfile.SoundFile, data: bytes) -> Iterator[NDArray[np.int16]]:
    """libsndfile clicks between an MP3's blocks, and stops where it guessed the end to be."""
    layout = {"nchannels": file.channels, "sample_rate": file.samplerate}
    for block in miniaudio.stream_memory(data, frames_to_read=_BLOCK, **layout):
        yield np.array(block, np.int16).reshape(-1, file.channels)


def _is_cut_short(file: soundfile.SoundFile, decoded: int, data: bytes) -> bool:
    if file.format == "OGG":
        page = data[data.rfind(b"OggS") :].ljust(_OGG_HEADER, b"\xff")
        sizes_end = _OGG_HEADER + page[_OGG_HEADER - 1]
        if len(page) < sizes_end + sum(page[_OGG_HEADER:sizes_end]):
            return True
    if file.format == "MP3":  # without a tag, its length is only a guess
        return bool(_MP3_LENGTH_TAG.search(data) and decoded < file.frames - file.samplerate / 4)
    if short := _SHORT_CHUNK.search(file.extra_info):
        return int(short[1]) < _STREAMED_SIZE
    return bool(decoded < file.frames < _UNKNOWN_LENGTH)


def _is_joined(file: soundfile.SoundFile, data: bytes) -> bool:
    """Whether another file follows the first, where the decoders stop."""
    if file.format == "OGG":
        return data.rfind(_OGG_FIRST_PAGE) > data.find(_OGG_LATER_PAGE) >= 0
    return bool(file.format == "MP3" and len(_MP3_LENGTH_TAG.findall(data)) > 1)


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
