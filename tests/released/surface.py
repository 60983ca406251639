"""Lists what programs can rely on, so that a release's list can be compared with today's."""

import inspect
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import msgspec
import typer

from tests.support.daemon import PROGRAM, Daemon, box, eventually, keep_files_in, run, write_world
from worldbridge import api, cli

ADDRESS = "ADDRESS"
MESSAGES = [
    {"command": "join", "address": ADDRESS, "wait": False},
    {
        "command": "join",
        "address": ADDRESS,
        "wait": True,
        "opening": {"mappings": [["http://a.invalid/", "/"]], "offline": True, "record": None},
    },
    {"command": "status"},
    {"command": "bookmark", "name": "here"},
    {"command": "screenshot", "path": "PICTURE", "stereo": True, "size": [16, 16]},
    {"command": "inspect"},
    {"command": "no such command"},
]
SCRIPT = [
    {"t": 0, "move": [0, 1.7, 3]},
    {"t": 0, "give": "key"},
    {"t": 0.1, "click": "box 2"},
    {"t": 0.2, "walk": [2, 1.7, 3]},
    {"t": 2, "strike": "box 3"},
    {"t": 3},
]


def commands():
    """Each command, argument and flag, with what it takes."""
    found = set()

    def add(name, command):
        found.add(name)
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        for number, argument in enumerate(arguments):
            found.add(f"{name}: argument {number}")
            if not argument.required:
                found.add(f"{name}: argument {number} is optional")
        for option in (p for p in command.params if p not in arguments):
            for flag in (*option.opts, *option.secondary_opts):
                found.add(f"{name}: {flag}" + ("" if option.is_flag else " VALUE"))
                if not option.required:
                    found.add(f"{name}: {flag} is optional")
                if option.multiple:
                    found.add(f"{name}: {flag} may be repeated")
        for word, subcommand in getattr(command, "commands", {}).items():
            add(f"{name} {word}", subcommand)

    for name in cli.COMMANDS:
        add(name, typer.main.get_command(cli._load(name)))
    return sorted(found)


def settings():
    """Each setting, with its default, its choices and the ends of its range."""
    found = {}

    def accepted(kind):
        values = list(getattr(kind, "values", ()))
        values += [v for end in ("ge", "le") if (v := getattr(kind, end, None)) is not None]
        return values + [v for member in getattr(kind, "types", ()) for v in accepted(member)]

    def add(prefix, table, kind):
        for field in kind.fields:
            value = getattr(table, field.name)
            if isinstance(field.type, msgspec.inspect.StructType):
                add(f"{prefix}{field.encode_name}.", value, field.type)
            else:
                found[prefix + field.encode_name] = [value, *accepted(field.type)]

    add("", api.Settings(), msgspec.inspect.type_info(api.Settings))
    return msgspec.json.decode(msgspec.json.encode(found))


def python_names():
    """Each name in `worldbridge.api`, and how it may be called."""
    found = set(api.__all__)

    def add(name, function):
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ]
        for number, p in enumerate(parameters):
            found.add(f"{name}({p.name}=)")
            if p.kind is p.POSITIONAL_OR_KEYWORD:
                found.add(f"{name}: argument {number} is {p.name}")
            if p.default is not p.empty:
                found.add(f"{name}: {p.name} is optional")

    for name in ("Entity", "Item", "Settings", "Shape", "WorldInfo"):
        add(name, getattr(api, name))
    for name in ("events", "join", "open_world", "status"):
        add(name, getattr(api, name))
    for name, member in inspect.getmembers(api.Visit):
        if not name.startswith("_"):
            found.add(f"Visit.{name}")
            if inspect.isfunction(member):
                add(f"Visit.{name}", member)
    return sorted(found)


def key_paths(name, value):
    """Each key in a JSON value, with the kind of value that it holds."""
    if isinstance(value, dict):
        return {path for key, item in value.items() for path in key_paths(f"{name}.{key}", item)}
    if isinstance(value, list):
        return {f"{name}: list"}.union(*(key_paths(f"{name}[]", item) for item in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {f"{name}: {kind}"}


def world_with_every_event(folder):
    def on_click(action, **details):
        return {"on": {"event": "click"}, "action": {"action": action, **details}}

    triggers = [on_click("show_text", text="Hello"), on_click("host", name="ring", args={"n": 1})]
    entities = [
        box(1, (0, -0.5, 0), (20, 1, 20), **{"ext-worldbridge": {"surface": "snow"}}),
        box(2, (0, 1, 1), triggers=triggers),
        box(3, (4, 0.5, 0), **{"ext-worldbridge": {"breakable": True}}),
        box(4, (0, 2, 0), parent=2),
    ]
    return write_world(folder, entities)


@contextmanager
def control_socket():
    """Gives a function that sends one line, as a program in any language would."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"{os.environ['XDG_RUNTIME_DIR']}/worldbridge/control.sock")
        answers = connection.makefile()

        def ask(line):
            connection.sendall(line.encode() + b"\n")
            return json.loads(answers.readline())

        yield ask


def json_keys(folder):
    """The keys that the commands print and the socket sends. It needs the rig's network."""
    world, found = world_with_every_event(folder / "a.world"), set()

    def note(name, *arguments):
        done = run(*name.split(), *arguments, "--json")
        found.update(key_paths(name, json.loads(done.stdout)))

    lines = "\n".join(map(json.dumps, SCRIPT))
    for line in run("play", world, "--script", "-", input=lines).stdout.splitlines():
        found |= key_paths(f"play {json.loads(line)['event']}", json.loads(line))
    serve = [*PROGRAM, "serve", world, "--port", "0"]
    with (
        subprocess.Popen(serve, stdout=subprocess.DEVNULL) as room,
        Daemon(folder / "log", "--no-headset"),
        control_socket() as ask,
    ):
        try:
            eventually(lambda: ask('{"command": "status"}')["discovered"])
            for message in MESSAGES:
                line = json.dumps(message).replace(ADDRESS, world)
                answer = ask(line.replace("PICTURE", str(folder / "picture.png")))
                found |= key_paths(f"socket {message['command']} ok={answer['ok']}", answer)
            for name in ("status", "bookmark list", "cache show", "cache prune", "doctor"):
                note(name)
            note("inspect", world)
            note("discover", "--no-directory", "--timeout", "2")
            with control_socket() as listen:
                found |= key_paths("socket events", listen('{"command": "events"}'))
            for command in ("leave", "stop"):
                found |= key_paths(f"socket {command}", ask(json.dumps({"command": command})))
        finally:
            room.terminate()
    return sorted(found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        keep_files_in(Path(work))
        surface = {
            "commands": commands(),
            "settings": settings(),
            "python": python_names(),
            "json": json_keys(Path(work)),
        }
    Path(sys.argv[1], "surface.json").write_text(json.dumps(surface, indent=1) + "\n")
