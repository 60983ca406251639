"""Carries out the commands that come over the control socket and need the frame loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec import structs

from worldbridge.app.failures import explain_failure
from worldbridge.app.microphone import Microphone
from worldbridge.app.places import resolve
from worldbridge.app.scene_report import report_scene
from worldbridge.app.travel import Travel, log_failure
from worldbridge.app.worlds import OnArrival
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import messages
from worldbridge.control.connection import ClientConnection
from worldbridge.control.server import Control
from worldbridge.system.bookmarks import Bookmark
from worldbridge.xr.picture_formats import format_for


class Target(Protocol):
    """What commands need of the app."""

    travel: Travel
    microphone: Microphone
    paused: bool
    screenshot: Callable[[messages.Screenshot], None] | None

    def leave(self, on_arrival: OnArrival | None = None) -> None: ...

    def add_bookmark(self, name: str = "") -> Bookmark: ...


class CommandRunner:
    def __init__(self, app: Target, control: Control, publish: Callable[[], None]) -> None:
        """`publish` brings `status` up to date."""
        self._app, self._control, self._publish = app, control, publish
        self._microphone_calls: list[tuple[ClientConnection, bool]] = []
        """The clients that wait for the microphone, and whether each asked for it to open."""

    def run_next(self) -> None:
        """Runs only one, so that frames come between the commands of a busy client."""
        if call := self._control.take():
            client, command = call
            try:
                self._run(client, command)
            except Exception as error:
                self._answer(client, explain_failure(messages.name_of(command), error))

    def answer_microphone_calls(self) -> None:
        microphone = self._app.microphone
        while self._microphone_calls and microphone.settled:
            client, opening = self._microphone_calls.pop(0)
            self._answer(client, microphone.failure if opening else None)

    def _run(self, client: ClientConnection, command: messages.Command) -> None:
        app, world = self._app, self._app.travel.worlds.world
        match command:
            case messages.Join():
                self._join(client, command)
            case messages.Leave():
                app.leave(partial(self._answer, client))
            case messages.Mute():
                app.microphone.close()
                self._microphone_calls.append((client, False))
            case messages.Unmute():
                app.microphone.open()
                self._microphone_calls.append((client, True))
            case messages.Pause() | messages.Resume():
                app.paused = isinstance(command, messages.Pause)
                self._answer(client, None)
            case messages.Bookmark():
                self._control.answer(client, name=app.add_bookmark(command.name).name)
            case messages.Say():
                world.say(command.text, everywhere=command.everywhere)
                self._control.answer(client)
            case messages.Inspect():
                report = report_scene(world.scene, list(world.warnings), world.scripts.status)
                self._control.answer(client, **structs.asdict(report))
            case messages.Screenshot():
                self._screenshot(command)
                self._control.answer(client, path=command.path)

    def _join(self, client: ClientConnection, command: messages.Join) -> None:
        travel, given = self._app.travel, command.opening
        options = structs.replace(
            given,
            mappings=given.mappings + travel.options.mappings,
            offline=given.offline or travel.options.offline,
            no_scripts=given.no_scripts or travel.options.no_scripts,
        )
        on_arrival = partial(self._answer_join, client) if command.wait else log_failure
        travel.open(resolve(command.address, options), on_arrival)
        if not command.wait:
            self._answer(client, None)

    def _screenshot(self, command: messages.Screenshot) -> None:
        if self._app.screenshot is None:
            raise WorldbridgeError("this Worldbridge cannot draw")
        if (path := Path(command.path)).exists() and not path.is_file():
            # Writing to a pipe would stop the frames until someone read it.
            raise WorldbridgeError(f"cannot save the picture to {path}: it is not a file")
        format_for(path)  # before the frames stop for a picture that cannot be saved
        self._app.screenshot(command)

    def _answer_join(self, client: ClientConnection, failure: str | None) -> None:
        log_failure(failure)  # so that a bug report has it
        self._answer(client, failure)

    def _answer(self, client: ClientConnection, failure: str | None) -> None:
        self._publish()  # so that a `status` straight afterwards agrees
        self._control.answer(client, error=failure)
