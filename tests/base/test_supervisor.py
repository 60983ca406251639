"""A supervised child, as a real process that dies, freezes and runs out of memory."""

import os
import signal
import time

import psutil
import pytest

from tests.base import children
from tests.support.daemon import eventually
from worldbridge.base.memory_cap import MemoryCap
from worldbridge.base.process import reap
from worldbridge.base.supervisor import Lost, Supervised


@pytest.fixture
def child():
    made = Supervised(
        f"{children.__name__}:obey",
        str,
        name="the echo",
        memory=MemoryCap(300, "its cap"),
        most_deaths=2,
        longest_pause=0.25,
    )
    yield made
    made.stop()
    reap(wait=True)


def ask(child, order, frozen_after=None):
    eventually(lambda: child.pid or child.start(), pause=0.01)
    child.send(order)
    return eventually(lambda: child.receive(frozen_after), pause=0.01)


def test_a_dead_child_is_reported_once_and_replaced_after_a_pause(child, caplog):
    assert child.receive() is None and child.start() and not child.start()
    assert ask(child, "hello") == "hello"
    assert ask(child, "die") == Lost()
    assert (child.start(), child.receive(), child.pid, child.descriptor) == (False, *[None] * 3)
    child.send("to nobody")
    assert (ask(child, "again"), child.starts) == ("again", 2)
    assert caplog.messages == ["the echo died, and is being replaced"]


def test_only_deaths_in_a_row_are_fatal(child):
    assert ask(child, "die") == Lost()
    child.mark_healthy()
    assert [ask(child, "die"), ask(child, "die")] == [Lost(), Lost("the echo keeps dying")]


def test_silence_counts_only_while_an_answer_is_due_and_then_the_child_is_killed(child, caplog):
    ask(child, "hello")
    process = psutil.Process(child.pid)
    os.kill(child.pid, signal.SIGSTOP)
    for frozen_after in (0.02, None) * 4:
        time.sleep(0.02)
        assert child.receive(frozen_after) is None
    assert ask(child, "hello", frozen_after=0.05) == Lost()
    reap(wait=True)
    assert not process.is_running()
    assert caplog.messages == ["the echo froze, and is being replaced"]


def test_a_child_that_does_not_run_is_lost_sooner_than_one_that_starts_or_is_busy(child):
    child.start()
    child.send("hello")
    assert eventually(lambda: child.receive(600, inactive_after=0.05), pause=0.01) == "hello"
    child.send("spin")
    for _ in range(20):
        time.sleep(0.01)
        assert child.receive(600, inactive_after=0.05) is None
    os.kill(child.pid, signal.SIGSTOP)
    assert eventually(lambda: child.receive(600, inactive_after=0.05), pause=0.01) == Lost()


def test_running_out_of_memory_is_fatal_at_once_and_names_the_limit(child):
    assert ask(child, "allocate") == Lost("it needs over the limit of 300 MB (its cap)")
