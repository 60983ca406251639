"""`worldbridge login`."""

import asyncio
import getpass
import sys
from typing import Annotated

import typer

from worldbridge.scene_sync.overte.account import AccountError, log_in
from worldbridge.settings import load_settings
from worldbridge.system.terminal import one_line


def command(
    user: Annotated[str, typer.Argument(help="Your account's name.")],
    directory: Annotated[
        str | None, typer.Option(metavar="URL", help="In place of the setting overte.directory.")
    ] = None,
) -> None:
    """Sign in to an Overte directory, to visit domains under your name.

    The password is asked for, or read from standard input. An account has one key, so this signs
    any other Overte program out of it.
    """
    directory = directory or load_settings().overte.directory
    try:
        password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    except EOFError:
        password = ""
    if not password:
        raise AccountError("no password was given")
    account = asyncio.run(log_in(directory, user, password))
    print(one_line(f"Signed in to {account.directory} as {account.user}."))
