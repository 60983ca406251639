"""What is done to a process."""

from contextlib import contextmanager, suppress

import psutil


@contextmanager
def harmed(process, action):
    """Kills it, or freezes it meanwhile. It may have been replaced already."""
    with suppress(psutil.NoSuchProcess):
        process.kill() if action == "kill" else process.suspend()
    yield
    if action == "freeze":
        with suppress(psutil.NoSuchProcess):
            process.resume()
