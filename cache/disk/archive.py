"""Zip, tar and compressed files, unpacked only within the limits."""

import bz2
import copy
import gzip
import io
import lzma
import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from worldbridge.base.errors import LimitError
from worldbridge.cache.errors import AssetError, DamagedError
from worldbridge.cache.net.urls import folded
from worldbridge.cache.settings import Limits

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    tarfile.TarError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_BLOCK = 1 << 20
_MOST_UNMEASURED = 1 << 27
_DIRECTORY_ENTRY, _SMALLEST_ENTRY = b"PK\x01\x02", 46
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_HAS_END_MARKER = 2


def gunzipped(data: bytes, limits: Limits) -> bytes:
    """The data, unpacked if it is gzip."""
    if not data.startswith(b"\x1f\x8b"):
        return data

    def blocks() -> Iterator[bytes]:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            yield from iter(partial(file.read, _BLOCK), b"")

    try:
        return _joined(blocks, limits)
    except _DAMAGE as error:
        raise DamagedError(f"its gzip data is damaged: {error}") from None


def decompressed(data: bytes, limits: Limits) -> bytes:
    """Unpacks bzip2 or xz data."""
    unpacking = bz2.BZ2File if data.startswith(b"BZh") else lzma.LZMAFile

    def blocks() -> Iterator[bytes]:
        with unpacking(io.BytesIO(data)) as file:
            yield from iter(partial(file.read, _BLOCK), b"")

    try:
        return _joined(blocks, limits)
    except _DAMAGE as error:
        raise DamagedError(f"its compressed data is damaged: {error}") from None


def gunzipped_head(head: bytes) -> bytes:
    """The start of what a file's first bytes unpack to. Damage is left for `gunzipped` to name."""
    if head.startswith(b"\x1f\x8b"):
        with suppress(*_DAMAGE), gzip.GzipFile(fileobj=io.BytesIO(head)) as file:
            return file.read(len(head))
    return head


def _joined(blocks: Callable[[], Iterator[bytes]], limits: Limits) -> bytes:
    """Joins the blocks. Large data is measured first, so that refusing it takes no memory."""
    kept, size, meter = io.BytesIO(), 0, None
    for block in blocks():
        if not size and len(block) == _BLOCK:
            from worldbridge.cache import json_size  # small files never pay for NumPy

            meter = json_size.JsonMeter(limits) if json_size.opens_as_json(block) else None
        size += len(block)
        limits.check("download_bytes", size, "it unpacks to at least {} bytes")
        if meter:
            meter.feed(block)
        if size <= _MOST_UNMEASURED:
            kept.write(block)
    if size > _MOST_UNMEASURED:
        kept.seek(0)
        kept.writelines(blocks())
    return kept.getvalue()


class Archive:
    """A zip file whose members are found in any letter case. Nothing is unpacked to disk."""

    def __init__(self, source: Path | bytes, limits: Limits) -> None:
        self._limits = limits
        try:
            _check_directory(source, limits)
            # It is kept open, because opening reads the whole directory.
            self._file = zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source))
        except _DAMAGE as error:
            raise DamagedError(f"the zip file is damaged: {error}") from None
        members = [member for member in self._file.infolist() if member.filename[-1:] != "/"]
        self.size = sum(member.file_size for member in members)
        limits.check("download_bytes", self.size, "the zip file unpacks to {} bytes")
        self.members = {_name_of(member): member for member in members}
        self._loosely = {folded(name): member for name, member in self.members.items()}

    def member(self, name: str) -> zipfile.ZipInfo:
        name = posixpath.normpath(name).lstrip("/")
        member = self.members.get(name) or self._loosely.get(folded(name))
        if member is None:
            raise AssetError("there is no such file in the package")
        return member

    def read(self, name: str) -> bytes:
        member = self.member(name)
        if member.compress_type not in _METHODS:
            raise DamagedError(
                f"the zip file uses compression method {member.compress_type}, "
                "and Worldbridge reads only deflate, bzip2 and LZMA"
            )
        try:
            return _joined(partial(self._blocks, member), self._limits)
        except _DAMAGE as error:
            raise DamagedError(f"the zip file is damaged: {error}") from None

    def _blocks(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        """Unpacks at most one byte more than the member declares."""
        method, left, checksum = member.compress_type, member.file_size, 0
        # zipfile unpacks bzip2 and LZMA with no bound, so it is asked only for their packed bytes.
        view = copy.copy(member)
        del view.CRC
        if method == zipfile.ZIP_DEFLATED:
            view.file_size += 1
        else:
            view.compress_type, view.file_size = zipfile.ZIP_STORED, member.compress_size
        with self._file.open(view) as packed, _unpacking(packed, member) as file:
            while left and (block := file.read(min(left, _BLOCK))):
                left, checksum = left - len(block), zlib.crc32(block, checksum)
                yield block
            has_end = method != zipfile.ZIP_LZMA or member.flag_bits & _HAS_END_MARKER
            if has_end and file.read(1):
                raise LimitError(
                    f"the zip file is damaged: a file in it unpacks to over the "
                    f"{member.file_size:,} bytes that it declares for limits.download_bytes"
                )
        if checksum != member.CRC:
            raise zipfile.BadZipFile("a file in it does not match its checksum")


class Tar:
    """An uncompressed tar file in memory. Its links are not followed."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self.members: dict[str, tarfile.TarInfo] = {}
        self.size = 0
        try:
            self._file = tarfile.TarFile(fileobj=io.BytesIO(data))
            for count, member in enumerate(self._file, 1):
                limits.check("zip_files", count, "the tar file holds at least {} files")
                if member.isfile():
                    self.members[posixpath.normpath(member.name).lstrip("/")] = member
                    self.size += max(member.size, 0)
        except _DAMAGE as error:
            raise DamagedError(f"the tar file is damaged: {error}") from None
        limits.check("download_bytes", self.size, "the tar file unpacks to {} bytes")

    def read(self, name: str) -> bytes:
        try:
            file = self._file.extractfile(self.members[name])
            return file.read() if file else b""
        except _DAMAGE as error:
            raise DamagedError(f"the tar file is damaged: {error}") from None


def _unpacking(packed: IO[bytes], member: zipfile.ZipInfo) -> IO[bytes]:
    if member.compress_type == zipfile.ZIP_BZIP2:
        return bz2.BZ2File(packed)
    if member.compress_type != zipfile.ZIP_LZMA:
        return packed
    options, window = struct.unpack("<4xBI", packed.read(9))
    settings = {"lc": options % 9, "lp": options // 9 % 5, "pb": options // 45}
    # The window is allocated whole, and need be no larger than the file.
    settings |= {"id": lzma.FILTER_LZMA1, "dict_size": min(window, member.file_size + 1)}
    return lzma.LZMAFile(packed, format=lzma.FORMAT_RAW, filters=[settings])


def _check_directory(source: Path | bytes, limits: Limits) -> None:
    """Counts the entries' signatures, because zipfile reads them all whatever the zip declares."""
    if isinstance(source, bytes):
        limits.check("zip_files", source.count(_DIRECTORY_ENTRY), "the zip file holds {} files")
    elif source.stat().st_size > limits.zip_files * _SMALLEST_ENTRY:
        with source.open("rb") as file:
            blocks = iter(partial(file.read, _BLOCK), b"")
            count = sum(block.count(_DIRECTORY_ENTRY) for block in blocks)
        limits.check("zip_files", count, "the zip file holds {} files")


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:
        # Many tools write UTF-8 without saying so.
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = member.filename
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")
