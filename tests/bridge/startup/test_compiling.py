import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from worldbridge.base import kernels
from worldbridge.startup import stamp
from worldbridge.startup.compiler import Compiler, compile_all

ROOT = Path(__file__).resolve().parents[3]
LIST_UNTOUCHED = """
from worldbridge.base.kernels import KERNELS
from worldbridge.startup import worker

for warm_up in worker.WARM_UPS.values():
    warm_up()
reached = worker.ready_kernels()
print(len(KERNELS), *(kernel.__name__ for kernel in KERNELS if kernel not in reached))
"""


@pytest.fixture
def own_stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "cache_folder", lambda: tmp_path)


@pytest.mark.rig
def test_the_examples_reach_every_kernel():
    compile_all()
    folders = "base", "bridge", "cache", "scene_sync", "xr"
    lines = [
        line
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        for line in path.read_text().splitlines()
    ]
    count = sum(line in ("@kernel", "@lean_kernel") for line in lines)
    found = subprocess.check_output([sys.executable, "-P", "-c", LIST_UNTOUCHED], text=True)
    assert found.split() == [str(count)] and stamp.is_current()


def test_a_stamp_lasts_until_a_source_changes(own_stamp, tmp_path):
    (source := tmp_path / "caf\udce9.py").touch()
    assert not stamp.is_current()
    for spoil in (
        lambda: os.utime(source, ns=(1, 1)),
        lambda: next(tmp_path.glob("compiled-*")).write_bytes(b"\xc1"),
        source.unlink,
    ):
        stamp.write(stamp.times_of([str(source)]))
        assert stamp.is_current()
        spoil()
        assert not stamp.is_current()


def test_compilers_that_die_are_reported_and_leave_no_stamp(own_stamp, caplog):
    before = psutil.Process().children()
    with Compiler() as compiler:
        for child in set(psutil.Process().children()) - set(before):
            child.kill()
        while not compiler.finished:
            compiler.wait()
            compiler.poll()
    assert "has died" in caplog.text and not stamp.is_current()
