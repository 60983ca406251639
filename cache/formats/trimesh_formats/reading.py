"""Has trimesh read a file from memory, and passes on what it says."""

import io
import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import trimesh

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.context import LoadContext


def read_scene(data: bytes, file_type: str, context: LoadContext, **options: Any) -> Any:
    """Returns the file as a trimesh Scene. trimesh is given no way to reach any other file."""
    with reported(file_type.upper(), context):
        return trimesh.load_scene(io.BytesIO(data), file_type, resolver={}, **options)


def read_files(
    files: dict[str, bytes], file_type: str, context: LoadContext, **options: Any
) -> Any:
    """Reads a format that is a zip. trimesh gets a new zip, of files unpacked within the limits."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return read_scene(packed.getvalue(), file_type, context, **options)


@contextmanager
def reported(format_name: str, context: LoadContext) -> Iterator[None]:
    """Makes trimesh's warnings the model's, and names the format in a parser's error."""
    log, handler = logging.getLogger("trimesh"), _Warnings(context)
    log.addHandler(handler)
    try:
        yield
    except (WorldbridgeError, MemoryError):
        raise
    except Exception as error:  # the parsers raise whatever a bad file happens to cause
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise AssetError(f"it cannot be read as {format_name} ({cause})") from None
    finally:
        log.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, context: LoadContext) -> None:
        super().__init__(logging.WARNING)
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        self._context.warn(record.getMessage()[:200])
