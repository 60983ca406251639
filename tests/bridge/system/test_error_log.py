import logging
import resource
import signal

import pytest

from tests.support.daemon import eventually
from worldbridge.control import client
from worldbridge.system.error_log import keep_errors, log_path, recent_errors

log = logging.getLogger("worldbridge.test")


def test_the_latest_are_kept_in_bounded_space():
    assert recent_errors() == []
    with keep_errors():
        for number in range(600):
            log.warning("%d\n\x1b[2J\udcff%s", number, "x" * 5000)
            log.info("only news")
    assert [int(entry.split()[3]) for entry in recent_errors()] == list(range(550, 600))
    assert all(entry.isprintable() for entry in recent_errors())
    assert sum(file.stat().st_size for file in log_path().parent.iterdir()) < 270_000


def test_the_exception_that_ends_a_run_is_kept_with_its_trace():
    with pytest.raises(KeyError), keep_errors():
        raise KeyError("PSD")
    (entry,) = recent_errors()
    assert "test_error_log.py" in entry
    assert entry.endswith("KeyError: 'PSD'")


def test_a_folder_that_cannot_be_written_costs_one_warning(caplog):
    log_path().mkdir(parents=True)
    with keep_errors():
        pass
    assert ["will not be kept" in message for message in caplog.messages] == [True]
    assert recent_errors() == []


def test_a_segfault_leaves_its_trace_after_the_warnings_before_it(start_daemon, tmp_path):
    daemon = start_daemon()
    client.join(str(tmp_path / "gone.world"), timeout=0)
    eventually(recent_errors)
    daemon.process.rlimit(resource.RLIMIT_CORE, (0, 0))
    daemon.process.send_signal(signal.SIGSEGV)
    assert daemon.process.wait(30) == -signal.SIGSEGV
    failure, crash = recent_errors()
    assert "gone.world" in failure
    assert "Segmentation fault" in crash
    assert "most recent call first" in crash
    with keep_errors():
        log.error("later")
    assert recent_errors()[:-1] == [failure, crash]
