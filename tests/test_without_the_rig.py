"""What `scripts/test` does on a machine where the XR rig cannot run."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.rig  # so that a broken guard could still reach nothing
def test_it_says_why_and_skips_the_rigs_tests_by_name(tmp_path):
    # uv must leave the install alone, since other tests are using it.
    for name, script in {"getconf": "echo glibc 2.99", "uv": "true"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("XR_RIG")}
    environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    done = subprocess.run(
        [ROOT / "scripts/test", "-q", __file__, "tests/support/loopback/checks.py"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "newer than Debian" in done.stderr
    assert "::test_it_says_why_and_skips_the_rigs_tests_by_name" in done.stdout
    assert "2 passed, 1 skipped" in done.stdout
