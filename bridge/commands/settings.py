"""`worldbridge settings`"""

import os
import signal
import tomllib
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import tomlkit
import typer

from worldbridge.commands.options import Json
from worldbridge.control import client
from worldbridge.settings import SettingsError, change_setting, load_settings, settings_path
from worldbridge.system.terminal import plain, print_json


def command(
    key: Annotated[str, typer.Argument(help="A table or a setting, such as link.name.")] = "",
    value: Annotated[str | None, typer.Argument(help="Saves it, and applies it at once.")] = None,
    json: Json = False,
) -> None:
    """Show the settings and where they are kept, or change one."""
    if value is not None:
        _change(key, value)
        return
    found: Any = msgspec.to_builtins(load_settings())
    for name in filter(None, key.split(".")):
        if not isinstance(found, dict) or name not in found:
            raise SettingsError(f"there is no setting {key}")
        found = found[name]
    if json or not isinstance(found, dict):
        print_json(found)
        return
    for name in reversed(key.split(".") if key else ()):
        found = {name: found}
    print(plain(f"# {settings_path()}\n{tomlkit.dumps(_without_unset(found))}"), end="")


def _change(key: str, text: str) -> None:
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text
    try:
        change_setting(key, value)
    except SettingsError as error:
        try:
            change_setting(key, text)  # a name may look like a number
        except SettingsError:
            raise error from None
    with suppress(client.NotRunning, ProcessLookupError):
        os.kill(client.status().pid, signal.SIGHUP)


def _without_unset(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {
        name: _without_unset(value) if isinstance(value, dict) else value
        for name, value in table.items()
        if value is not None
    }
