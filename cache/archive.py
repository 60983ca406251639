"""Zip and gzip files, unpacked only within the limits."""

import gzip
import io
import posixpath
import zipfile
import zlib
from pathlib import Path

from worldbridge.cache.errors import AssetError
from worldbridge.cache.settings import Limits
from worldbridge.cache.urls import folded

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def gunzipped(data: bytes, limits: Limits) -> bytes:
    """The data, unpacked if it is gzip."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while block := file.read(1 << 22):
                unpacked.write(block)
                limits.check("download_bytes", unpacked.tell(), "it unpacks to at least {} bytes")
    except _DAMAGE as error:
        raise AssetError(f"its gzip data is damaged: {error}") from None
    return unpacked.getvalue()


class Archive:
    """A zip file whose members are found in any letter case. Nothing is unpacked to disk."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._path = path
        try:
            with zipfile.ZipFile(path) as file:
                members = [member for member in file.infolist() if not member.is_dir()]
        except _DAMAGE as error:
            raise AssetError(f"the zip file is damaged: {error}") from None
        size = sum(member.file_size for member in members)
        limits.check("download_bytes", size, "the zip file unpacks to {} bytes")
        self.members = {_name_of(member): member for member in members}
        self._loosely = {folded(name): member for name, member in self.members.items()}

    def read(self, name: str) -> bytes:
        name = posixpath.normpath(name).lstrip("/")
        member = self.members.get(name) or self._loosely.get(folded(name))
        if member is None:
            raise AssetError("there is no such file in the package")
        try:
            with zipfile.ZipFile(self._path) as file, file.open(member) as packed:
                return packed.read(member.file_size + 1)
        except _DAMAGE as error:
            raise AssetError(f"the zip file is damaged: {error}") from None


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:
        # Many tools write UTF-8 without saying so.
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = member.filename
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")
