"""The thread that owns the control socket and the signals.

A frozen OpenXR runtime blocks the frame loop, so `status` and `stop` never wait for it: the loop
publishes a report, and takes the other commands from a queue.
"""

import fcntl
import logging
import os
import select
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import msgspec
from msgspec import structs

from worldbridge.app.failures import explain_failure
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import messages
from worldbridge.control.connection import ClientConnection, encode_answer
from worldbridge.control.socket_path import SOCKET_NAME, runtime_folder, socket_address
from worldbridge.control.systemd import Notifier

log = logging.getLogger(__name__)
Finish = Callable[[messages.Report], messages.Report]

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_GRACE_SECONDS = 1.2
_STALLED_AFTER = 2.0
_MOST_CLIENTS = 256
_MOST_SUBSCRIBERS = 128
_COMMANDS_A_PASS = 8
_PAUSE_SECONDS = 0.002
"""Between passes. A thread that is always busy would take the GIL from every frame."""


class AlreadyRunning(WorldbridgeError):
    """This user has a Worldbridge already."""


class Control:
    """Make it on the main thread. Its public members are for the frame loop."""

    def __init__(self) -> None:
        self._folder = runtime_folder()
        self._lock = (self._folder / "lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise AlreadyRunning(
                "Worldbridge is already running; 'worldbridge stop' ends it"
            ) from None
        self._listener = self._listen()
        self.stopping = False
        self.reload_wanted = False
        self.has_subscribers = False
        self.descriptor = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        """Readable when the frame loop has something to do."""
        self._calls: deque[tuple[ClientConnection, messages.Command]] = deque()
        self._outgoing: deque[tuple[ClientConnection | None, bytes]] = deque()
        self._clients: dict[int, ClientConnection] = {}
        self._report, self._published = messages.Report(pid=os.getpid()), 0.0
        self._full_report: Callable[[], messages.Report] = messages.Report
        self._notifier = Notifier()
        self._exit_at = self._watchdog_at = float("inf")
        self._closed = False

        # Python's own handlers run only on the main thread; this socket hears a signal at once.
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._handlers = {number: signal.signal(number, lambda *_: None) for number in _SIGNALS}
        for number in _SIGNALS:
            signal.siginterrupt(number, False)  # an interrupted call can cost the OpenXR instance
        signal.set_wakeup_fd(self._wake_writer.fileno(), warn_on_full_buffer=False)
        self._thread = threading.Thread(target=self._run, name="control", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(self, report: messages.Report, finish: Finish = lambda report: report) -> None:
        """`finish` runs in this thread when somebody asks, so it may read only copies."""
        first = not self._published
        self._report, self._published = report, time.monotonic()
        self._full_report = partial(finish, report)
        if first:
            self._notifier.send("READY=1")
            if self._notifier.interval:
                self._watchdog_at = self._published
            self._wake()

    def take(self) -> tuple[ClientConnection, messages.Command] | None:
        """The next command for the frame loop, which must `answer` it."""
        call = self._calls.popleft() if self._calls else None
        if self._calls:
            os.eventfd_write(self.descriptor, 1)
        return call

    def rearm(self) -> None:
        """Call after sleeping on `descriptor`."""
        with suppress(BlockingIOError):
            os.eventfd_read(self.descriptor)

    def answer(self, client: ClientConnection, *, error: str | None = None, **fields: Any) -> None:
        self._outgoing.append((client, encode_answer(error, **fields)))
        self._wake()

    def emit(self, events: list[Any]) -> None:
        if events and self.has_subscribers:
            self._outgoing.append((None, msgspec.json.Encoder().encode_lines(events)))
            self._wake()

    def close(self) -> None:
        self._closed = True
        self._wake()
        self._thread.join()
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        (self._folder / SOCKET_NAME).unlink(missing_ok=True)
        os.close(self.descriptor)
        # The lock goes before the clients, one of which may be waiting to start another of us.
        self._lock.close()
        clients = (client.socket for client in self._clients.values())
        for connection in (self._listener, self._wake_reader, self._wake_writer, *clients):
            connection.close()

    def _listen(self) -> socket.socket:
        path = self._folder / SOCKET_NAME
        path.unlink(missing_ok=True)  # we hold the lock, so whoever made it has gone
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        with socket_address() as address:
            listener.bind(address)
        path.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        return listener

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._wake_writer.send(b"\0")

    def _run(self) -> None:
        while not self._closed:
            try:
                self._serve(self._sleep())
            except Exception:  # without this thread, not even a signal would end the program
                log.exception("the control socket failed")
            self._check_deadlines()
            time.sleep(_PAUSE_SECONDS)
        self._deliver()

    def _serve(self, ready: dict[int, int]) -> None:
        if self._wake_reader.fileno() in ready:
            self._handle_signals(self._wake_reader.recv(4096))
        for descriptor in ready.keys() & self._clients.keys():
            self._clients[descriptor].receive(ready[descriptor])
        self._deliver()
        if self._listener.fileno() in ready:
            self._accept()

    def _sleep(self) -> dict[int, int]:
        poll = select.poll()
        poll.register(self._wake_reader, select.POLLIN)
        # Until there is a report, callers wait in the queue rather than hear of no world.
        if self._published:
            poll.register(self._listener, select.POLLIN)
        for descriptor, client in self._clients.items():
            poll.register(descriptor, client.poll_flags)
        seconds = min(self._exit_at, self._watchdog_at) - time.monotonic()
        if any(client.has_command for client in self._clients.values()):
            seconds = 0
        return dict(poll.poll(min(max(seconds, 0), 3600) * 1000))

    def _handle_signals(self, numbers: bytes) -> None:
        if signal.SIGHUP in numbers:
            self.reload_wanted = True
            os.eventfd_write(self.descriptor, 1)
        if signal.SIGTERM in numbers or signal.SIGINT in numbers:
            self._stop()

    def _stop(self) -> None:
        self.stopping = True
        self._exit_at = min(self._exit_at, time.monotonic() + _GRACE_SECONDS)
        self._notifier.send("STOPPING=1")
        os.eventfd_write(self.descriptor, 1)

    def _check_deadlines(self) -> None:
        now = time.monotonic()
        if now >= self._exit_at:
            (self._folder / SOCKET_NAME).unlink(missing_ok=True)
            self._lock.close()
            os._exit(0)  # the kernel ends our children with us
        if now >= self._watchdog_at:
            self._watchdog_at = now + self._notifier.interval
            # Restarting us would not thaw a frozen runtime.
            if now - self._published < _STALLED_AFTER or self._report.headset != "absent":
                self._notifier.send("WATCHDOG=1")

    def _accept(self) -> None:
        with suppress(OSError):
            for _ in range(_COMMANDS_A_PASS):
                connection, _address = self._listener.accept()
                if len(self._clients) >= _MOST_CLIENTS:
                    self._drop_idlest()
                self._clients[connection.fileno()] = ClientConnection(connection)

    def _drop_idlest(self) -> None:
        client = min(self._clients.values(), key=lambda c: (c.subscribed, c.waiting, c.active_at))
        client.outbox += encode_answer(f"closed, as the idlest of {_MOST_CLIENTS} connections")
        client.flush()
        self._drop(client)

    def _deliver(self) -> None:
        while self._outgoing:
            addressee, data = self._outgoing.popleft()
            if addressee:
                addressee.waiting = False
                addressee.outbox += data
            else:
                for client in self._subscribers():
                    client.send_events(data)
        for client in list(self._clients.values()):
            for _ in range(_COMMANDS_A_PASS):
                if not client.has_command:
                    break
                self._read_command(client)
            client.flush()
            if client.gone:
                self._drop(client)
        self.has_subscribers = bool(self._subscribers())

    def _subscribers(self) -> list[ClientConnection]:
        return [client for client in self._clients.values() if client.subscribed]

    def _read_command(self, client: ClientConnection) -> None:
        if not (line := client.take_line().strip()):
            return
        try:
            command = msgspec.json.decode(line, type=messages.AnyCommand)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            client.outbox += encode_answer(f"not a command: {error}")
            return
        try:
            self._handle(client, command)
        except Exception as error:
            client.outbox += encode_answer(explain_failure(messages.name_of(command), error))

    def _handle(self, client: ClientConnection, command: messages.Command) -> None:
        match command:
            case messages.Status():
                report = self._full_report()
                silent = time.monotonic() - self._published > _STALLED_AFTER
                if silent and report.headset != "absent":
                    report = structs.replace(report, headset="stalled")
                client.outbox += encode_answer(None, **structs.asdict(report))
            case messages.Stop():
                client.outbox += encode_answer(None)
                self._stop()
            case messages.Events():
                if not client.subscribed and len(self._subscribers()) >= _MOST_SUBSCRIBERS:
                    raise WorldbridgeError(f"events has its limit of {_MOST_SUBSCRIBERS} readers")
                client.subscribed = self.has_subscribers = True
                client.outbox += encode_answer(None)
            case _:
                client.waiting = True
                self._calls.append((client, command))
                os.eventfd_write(self.descriptor, 1)

    def _drop(self, client: ClientConnection) -> None:
        del self._clients[client.socket.fileno()]
        client.socket.close()
