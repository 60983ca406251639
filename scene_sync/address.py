"""What a user types to name a world, and which kind of source it calls for."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from worldbridge.base.errors import WorldbridgeError
from worldbridge.cache.types.reference import Origin

DEMO = "demo"
PYTHON_SCHEME = "python"
"""The scheme of the worlds that `api.show` makes, which last only as long as their programs."""
SHORTEST_PIN, LONGEST_PIN = 4, 12
PIN_RULE = f"{SHORTEST_PIN} to {LONGEST_PIN} digits"
DEMO_FOLDER = Path(__file__).resolve().parent / "demo.world"

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_SECRET = re.compile(r"[#?&](?:t|pin)=.*|(?<=://)[^/?#:]*:[^/?#]*@", re.DOTALL)
_UNUSABLE = re.compile("[\0\ud800-\udfff]")
MODEL_ENDINGS = (
    *(".glb", ".gltf", ".vrm", ".fbx", ".fst", ".obj", ".ply", ".stl"),
    *(".dae", ".zae", ".3mf", ".3dxml", ".xaml", ".off", ".dxf", ".binvox", ".ctm"),
    *(".step", ".stp"),
)
FILE_ENDINGS = (".world", ".zip", ".json", ".gz", ".tar", ".tgz", ".bz2", ".xz", *MODEL_ENDINGS)
_WORLD_SCHEMES = ("http", "https", "ws", "wss", "hifi")


class AddressError(WorldbridgeError):
    """An address names nothing that can be opened."""


def normalise(text: str) -> str:
    """The address in a form that means the same in any folder: a path becomes absolute."""
    text = text.strip()
    if not text:
        raise AddressError("the address is empty")
    _check_letters(text)
    if match := _SCHEME.match(text):
        scheme = match[1].lower()
        url = scheme + text[len(scheme) :]
        try:
            parts = urlsplit(url)
            _ = parts.port
        except ValueError as error:
            raise AddressError(f"{text} is not a usable address: {error}") from None
        if scheme in _WORLD_SCHEMES and not parts.netloc:
            raise AddressError(f"{text} names no host")
        return url
    if text != DEMO and _is_path(text):
        return _check_letters(str(with_home(text).absolute()))
    return text


def scheme_of(address: str) -> str:
    """A normal address's scheme: `file` for the demo and for paths, `name` for a bare name."""
    if match := _SCHEME.match(address):
        return match[1]
    return "file" if address == DEMO or address.startswith("/") else "name"


def path_of(address: str) -> Path:
    """The file or folder that a normal address of the `file` scheme names."""
    if address == DEMO:
        return DEMO_FOLDER
    return Path(address if address.startswith("/") else unquote(urlsplit(address).path))


def is_pin(text: str) -> bool:
    return text.isascii() and text.isdecimal() and SHORTEST_PIN <= len(text) <= LONGEST_PIN


def without_secret(address: str) -> str:
    """The address as it may be shown and logged: with no PIN, token or password."""
    return _SECRET.sub("", address)


def check_destination(address: str, origin: Origin) -> str:
    """Where a world may send its visitor: only a local world may name a local file."""
    match = _SCHEME.match(address)
    if address == DEMO or (match and match[1].lower() in _WORLD_SCHEMES):
        return normalise(address)
    if not origin.local:
        raise AddressError(f"a remote world may not send its visitor to {address}")
    if not match and origin.folder and _looks_like_path(address):
        return str(Path(origin.folder, with_home(_check_letters(address))).resolve())
    return normalise(address)


def with_home(path: str) -> Path:
    """With `~` expanded. As in a shell, a `~name` that is nobody's is only a name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _check_letters(text: str) -> str:
    if _UNUSABLE.search(text):
        raise AddressError(f"{text} is not a usable address: it is not UTF-8 text")
    return text


def _looks_like_path(text: str) -> bool:
    text = text.partition("?location=")[0]
    return text.startswith(("/", ".", "~/")) or text.lower().rstrip("/").endswith(FILE_ENDINGS)


def _is_path(text: str) -> bool:
    try:
        return _looks_like_path(text) or Path(text).exists()
    except (OSError, ValueError):
        return False
