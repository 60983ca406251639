"""Tests of the guard. test_without_the_rig.py runs them, since the rig does not load it."""

import socket
import subprocess
import sys

import pytest


def test_only_loopback_is_reached():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(("localhost", server.getsockname()[1])).close()
        # An audit event alone, so nothing is sent even if the guard is missing.
        with pytest.raises(OSError, match="unreachable"):
            sys.audit("socket.connect", server, ("192.0.2.1", 80))


def test_a_child_process_looks_up_no_name():
    program = "import sys; sys.audit('socket.getaddrinfo', 'world.invalid', 80, 0, 0, 0)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "gaierror" in done.stderr
