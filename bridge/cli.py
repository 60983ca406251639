"""The command line. Only the command that runs is imported, so `status` never loads a renderer."""

import gc
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

import typer

from worldbridge.base.errors import WorldbridgeError
from worldbridge.system.terminal import one_line, start_logging

COMMANDS = {
    "view": "Open a world in the headset and the mirror. The default command.",
    "daemon": "Run as a service that waits for a headset.",
    "status": "Show what the running Worldbridge is doing.",
    "join": "Send the running Worldbridge to a world.",
    "leave": "Leave the current world.",
    "unmute": "Open the microphone.",
    "mute": "Close the microphone.",
    "pause": "Ignore the controllers and hands.",
    "resume": "Obey the controllers and hands again.",
    "bookmark": "List, add or remove bookmarks.",
    "screenshot": "Save what the running Worldbridge shows.",
    "events": "Stream what happens in the world, as JSON lines.",
    "say": "Say a line in the world's chat.",
    "stop": "End the running Worldbridge.",
    "discover": "List the worlds on the network.",
    "serve": "Host a world or a model as a live room.",
    "login": "Sign in to an Overte directory.",
    "logout": "Sign out, and forget the key.",
    "inspect": "Load a world and report on it.",
    "snapshot": "Save a picture of a world.",
    "export": "Save a world as a model file.",
    "play": "Send a scripted visitor through a world.",
    "cache": "Show or prune the asset cache.",
    "settings": "Show or change the settings.",
    "doctor": "Check this machine's set-up.",
    "service": "Install or remove the user service and the desktop entry.",
}
USAGE_STATUS = 2
INTERRUPTED_STATUS = 130


def main() -> None:
    gc.set_threshold(50_000)  # starting makes many objects and next to no garbage
    start_logging()
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_STATUS)
    finally:
        gc.freeze()  # or Python would search them all on its way out


def run(arguments: list[str]) -> int:
    """Runs one command line, and returns its exit status."""
    first = arguments[0] if arguments else ""
    if first in ("-h", "--help", "help"):
        if arguments[1:] and arguments[1] in COMMANDS:
            return run([arguments[1], "--help"])
        print(_overview())
        return 0
    if first == "--version":
        from importlib.metadata import version

        print("worldbridge", version("worldbridge"))
        return 0
    name, rest = (first, arguments[1:]) if first in COMMANDS else ("view", arguments)
    if first not in COMMANDS and (meant := _mistyped_command(first)):
        hint = f"Did you mean '{meant}'? To open a world of that name, put 'view' before it."
        return _fail(f"there is no command '{first}'. {hint}", USAGE_STATUS)
    try:
        status = _load(name)(
            rest,
            prog_name=f"worldbridge {name}",
            standalone_mode=False,
            help_option_names=["-h", "--help"],
        )
        sys.stdout.flush()
    except typer.TyperException as error:
        hint = f"(see 'worldbridge {name} --help')"
        return _fail(f"{error.format_message()} {hint}", error.exit_code)
    except typer.Abort:
        return INTERRUPTED_STATUS
    except BrokenPipeError:
        # Whoever read our output has seen enough; Python would complain again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (WorldbridgeError, OSError) as error:
        return _fail(str(error), 1)
    except UnicodeEncodeError as error:
        # Arguments and folders may hold any bytes, but our files and messages hold only text.
        text = error.object[max(error.start - 60, 0) : error.end + 20]
        return _fail(f"'{text}' is not {error.encoding.upper()} text", 1)
    return status if isinstance(status, int) else 0


def _load(name: str) -> typer.Typer:
    command = import_module(f"worldbridge.commands.{name}").command
    if isinstance(command, typer.Typer):
        app = command
    else:
        app = typer.Typer()
        app.command()(command)
    app._add_completion = False
    app.pretty_exceptions_enable = False
    app.rich_markup_mode = None
    return app


def _mistyped_command(word: str) -> str | None:
    """Without this, a slip of the finger would be looked up as the name of a place."""
    if not word.isalpha() or word == "demo" or Path(word).exists():
        return None
    return next(iter(get_close_matches(word, COMMANDS, n=1, cutoff=0.75)), None)


def _overview() -> str:
    commands = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: worldbridge [COMMAND] [ADDRESS] [OPTIONS]\n\n"
        "Brings open virtual worlds to OpenXR headsets. Alone, it opens the demo world.\n\n"
        f"Commands:\n{commands}\n\n"
        "'worldbridge COMMAND --help' lists a command's options; '--version' shows the version."
    )


def _fail(message: str, status: int) -> int:
    print(f"worldbridge: {one_line(message)}", file=sys.stderr)
    return status
