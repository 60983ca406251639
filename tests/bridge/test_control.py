"""The control thread, beside a frame loop that does nothing or is stuck."""

import json
import select
import signal
import socket
import stat
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.daemon import eventually
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import client, messages
from worldbridge.control.server import AlreadyRunning, Control
from worldbridge.control.socket_path import SOCKET_NAME, runtime_folder, socket_address

# A mutex taken twice blocks in C for ever, as a call into a frozen runtime does.
STUCK_LOOP = """
import ctypes
from worldbridge.control import messages, server
control = server.Control()
control.publish(messages.Report(headset="running", frames=7))
mutex = ctypes.create_string_buffer(64)
for _ in range(2):
    ctypes.CDLL(None).pthread_mutex_lock(mutex)
"""


@pytest.fixture
def control():
    with Control() as control:
        control.publish(messages.Report())
        yield control


@pytest.fixture
def connection(control):
    with socket.socket(socket.AF_UNIX) as connection, socket_address() as address:
        connection.settimeout(30)
        connection.connect(address)
        yield connection


def test_there_is_one_instance_and_only_its_user_can_reach_it(control):
    with pytest.raises(AlreadyRunning):
        Control()
    assert client.status().headset == "absent"
    assert stat.S_IMODE(runtime_folder().stat().st_mode) == 0o700
    assert stat.S_IMODE((runtime_folder() / SOCKET_NAME).stat().st_mode) == 0o600


def test_a_stale_socket_and_a_long_path_are_no_obstacle(tmp_path, monkeypatch):
    (folder := tmp_path / ("long " * 40)).mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    with socket.socket(socket.AF_UNIX) as stale, socket_address() as address:
        stale.bind(address)
    with pytest.raises(client.NotRunning):
        client.status()
    with Control() as control:
        control.publish(messages.Report())
        assert client.status().headset == "absent"
    assert not (runtime_folder() / SOCKET_NAME).exists()


def test_a_link_in_place_of_the_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    (tmp_path / "worldbridge").symlink_to(tmp_path)
    with pytest.raises(WorldbridgeError, match="not a folder of your own"):
        Control()


@pytest.mark.parametrize(
    "line",
    [
        b"hello",
        b"\xff\xfe",
        b"[" * 5000,
        b'{"command": "dance"}',
        b'{"command": "join"}',
        b'{"command": "join", "address": "\xff"}',
        b'{"command": "screenshot", "path": "a", "size": [0, 1]}',
    ],
)
def test_nonsense_is_refused_and_the_conversation_goes_on(connection, line):
    connection.sendall(line + b'\n{"command": "status"}')
    connection.shutdown(socket.SHUT_WR)
    refusal, status = map(json.loads, connection.makefile())
    assert (refusal["ok"], refusal["error"][:13]) == (False, "not a command")
    assert (status["ok"], status["headset"]) == (True, "absent")


def test_an_endless_line_is_refused(connection):
    connection.sendall(b"x" * 70_000)
    assert "at most 65,536 bytes" in connection.makefile().readline()


def test_answers_come_in_the_order_of_their_commands(control, connection):
    connection.sendall(b'{"command": "leave"}\n{"command": "status"}\n')
    asker, command = eventually(control.take)
    assert command == messages.Leave()
    control.answer(asker, error="no")
    lines = connection.makefile()
    assert [json.loads(lines.readline())["ok"] for _ in range(2)] == [False, True]


def test_a_subscriber_that_does_not_read_is_dropped_and_the_others_are_not(control, connection):
    connection.sendall(b'{"command": "events"}\n')
    connection.recv(100)
    events = client.events()
    for number in range(80):
        control.emit([{"number": number, "text": "x" * 100_000}])
        assert next(events)["number"] == number
    assert len(connection.makefile("rb").read()) < 4_000_000
    events.close()
    eventually(lambda: not control.has_subscribers)


@pytest.mark.parametrize("ending", ["stop", "signal"])
def test_a_stuck_loop_still_answers_and_ends(ending):
    with subprocess.Popen([sys.executable, "-P", "-c", STUCK_LOOP]) as process:
        try:
            eventually(lambda: client.status().headset == "stalled")
            assert client.status().frames == 7
            client.stop() if ending == "stop" else process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert not (runtime_folder() / SOCKET_NAME).exists()


def test_a_service_manager_hears_readiness_then_signs_of_life(tmp_path_factory, monkeypatch):
    address = str(tmp_path_factory.mktemp("n") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "150000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        manager.settimeout(30)
        with Control() as control:
            control.publish(messages.Report())
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
            manager.settimeout(1)
            with pytest.raises(TimeoutError):  # the loop has gone quiet, with no runtime to blame
                for _ in range(200):
                    manager.recv(99)


@pytest.fixture
def connect(control):
    def connect(sending=b""):
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(30)
        with socket_address() as address:
            connection.connect(address)
        connection.sendall(sending)
        return connection

    with ExitStack() as stack:
        yield connect


@pytest.mark.parametrize("sent", [b"", b'{"comm', b'{"command": "leave"}\n'])
def test_idle_connections_give_way_to_a_new_one_and_a_subscriber_stays(control, connect, sent):
    events = client.events()
    idle = [connect(sent) for _ in range(300)]
    assert client.status().headset == "absent"
    closed, _, _ = select.select(idle, [], [], 30)
    assert len(closed) >= 300 - 256 and "idlest of 256" in closed[0].makefile().readline()
    # One whose command has not been read yet is idler than one that waits for its answer.
    assert closed[0] is idle[0] or sent.endswith(b"\n")
    control.emit([{"number": 1}])
    assert next(events) == {"number": 1}
    events.close()


def test_subscribers_leave_room_for_commands(connect):
    readers = [connect(b'{"command": "events"}\n') for _ in range(129)]
    answers = [json.loads(reader.recv(200)) for reader in readers]
    assert [a["error"] for a in answers if not a["ok"]] == ["events has its limit of 128 readers"]
    assert client.status().headset == "absent"


def test_a_long_answer_waits_for_its_reader_and_so_does_the_next_command(control, connect):
    slow = connect(b'{"command": "inspect"}\n' * 2)
    control.answer(eventually(control.take)[0], text="x" * 10_000_000)
    for _ in range(3):
        assert client.status().headset == "absent"
    assert control.take() is None
    assert len(json.loads(slow.makefile().readline())["text"]) == 10_000_000
    assert eventually(control.take)[1] == messages.Inspect()


def test_a_flood_of_commands_does_not_go_before_another_clients(control, connect):
    connect(b'{"command": "status"}\n' * 2500 + b'{"command": "inspect"}\n')
    connect(b'{"command": "leave"}\n')
    taken = [eventually(control.take)[1] for _ in range(2)]
    assert taken == [messages.Leave(), messages.Inspect()]


def test_commands_are_obeyed_though_their_sender_has_gone(control, connect):
    connect(b'{"command": "status"}\n' * 40 + b'{"command": "leave"}\n').close()
    assert eventually(control.take, 10)[1] == messages.Leave()


def test_a_report_that_cannot_be_sent_costs_only_its_answer(control):
    control.publish(messages.Report(error="\udcff"))
    with pytest.raises(WorldbridgeError, match="status failed unexpectedly"):
        client.status()
    control.publish(messages.Report())
    assert client.status().error == ""
