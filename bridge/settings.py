"""The settings file: one TOML table for each part of the program."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs
from msgspec import Meta, field

from worldbridge.base.atomic_write import write_atomically
from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.settings import Count, Positive, Section
from worldbridge.base.text import as_text
from worldbridge.cache.settings import CacheSettings, Limits
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.settings import VisitorSettings
from worldbridge.scene_sync.settings import (
    DiscoverySettings,
    LinkSettings,
    OverteSettings,
    ScriptSettings,
)
from worldbridge.xr.settings import DisplaySettings, RenderSettings, SoundSettings, VoiceSettings

FILE_NAME = "settings.toml"
VERSION = 1
_TOO_DEEP = "it is nested too deeply"


class SettingsError(WorldbridgeError):
    """The settings file cannot be used."""


class StreamingSettings(Section, frozen=True, kw_only=True):
    distance: Positive = 300.0
    """Metres beyond which the assets of things that look tiny are let go."""
    megabytes: Count = 3072
    """The most that loaded models and textures may take. The farthest go first."""


class DaemonSettings(Section, frozen=True, kw_only=True):
    resume: bool = True
    """Started with no address, the daemon returns to the last world and place."""


class Settings(Section, frozen=True, kw_only=True):
    version: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    daemon: DaemonSettings = field(default_factory=DaemonSettings)
    streaming: StreamingSettings = field(default_factory=StreamingSettings)
    limits: Limits = field(default_factory=Limits)
    cache: CacheSettings = field(default_factory=CacheSettings)
    link: LinkSettings = field(default_factory=LinkSettings)
    discovery: DiscoverySettings = field(default_factory=DiscoverySettings)
    overte: OverteSettings = field(default_factory=OverteSettings)
    scripts: ScriptSettings = field(default_factory=ScriptSettings)
    visitor: VisitorSettings = field(default_factory=VisitorSettings)
    effects: EffectSettings = field(default_factory=EffectSettings)
    render: RenderSettings = field(default_factory=RenderSettings)
    display: DisplaySettings = field(default_factory=DisplaySettings)
    voice: VoiceSettings = field(default_factory=VoiceSettings)
    sound: SoundSettings = field(default_factory=SoundSettings)
    sources: dict[str, Annotated[str, Meta(pattern=r"^[\w.]+:\w+$")]] = field(default_factory=dict)
    """For a URL scheme, the `module:function` that opens its worlds."""


def settings_path() -> Path:
    """Where the file is, in whatever letter case, or else where it would go."""
    usual = platformdirs.user_config_path("worldbridge") / FILE_NAME
    others = (path for path in sorted(usual.parent.glob("*")) if path.name.lower() == FILE_NAME)
    return usual if usual.exists() else next(others, usual)


def load_settings() -> Settings:
    """The user's settings; the defaults if there is no file."""
    path = settings_path()
    try:
        return parse_settings(path.read_bytes())
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def change_setting(key: str, value: object) -> Settings:
    """Saves one setting, such as `link.name`. The rest of the file stays as its user wrote it."""
    import tomlkit

    path = settings_path()
    try:
        document = tomlkit.parse(as_text(path.read_bytes()) if path.exists() else "")
    except ValueError as error:
        raise SettingsError(f"{path}: {error}") from None
    except RecursionError:
        raise SettingsError(f"{path}: {_TOO_DEEP}") from None
    *tables, name = key.split(".")
    table: Any = document
    for part in tables:
        table = table.setdefault(part, {})
        if not isinstance(table, dict):
            raise SettingsError(f"there is no setting {key}")
    try:
        table[name] = value
        data = tomlkit.dumps(document).encode()
    except RecursionError:
        raise SettingsError(f"{key[:80]}: {_TOO_DEEP}") from None
    settings = parse_settings(data)
    write_atomically(path, data)
    return settings


def with_setting(settings: Settings, key: str, value: object) -> Settings:
    """A copy in which one setting of a table, such as `link.name`, has another value."""
    table, _, name = key.partition(".")
    tables = msgspec.to_builtins(settings)
    tables.setdefault(table, {})[name] = value
    try:
        return msgspec.convert(tables, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(_explained(str(error))) from None


def parse_settings(data: bytes) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(as_text(data)), Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(_explained(str(error))) from None
    except ValueError as error:
        raise SettingsError(str(error)) from None
    except RecursionError:
        raise SettingsError(_TOO_DEEP) from None


def _explained(complaint: str) -> str:
    what, _, where = complaint.partition(" - at `$.")
    where = where.rstrip("`")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", what, re.DOTALL):
        table: Any = Settings()
        for name in filter(None, where.split(".")):
            table = getattr(table, name, None)
        close = get_close_matches(unknown[1], getattr(table, "__struct_fields__", ()), n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        return f"there is no setting {f'{where}.{unknown[1]}'.lstrip('.')}.{hint}"
    return f"{where or 'settings'}: {what[:1].lower()}{what[1:].replace('`', '')}"
