"""The cap on a child process's memory, and the message for reaching it."""

import os
import resource
from typing import NamedTuple


class MemoryCap(NamedTuple):
    megabytes: int
    name: str
    """The setting that it comes from, for messages."""

    def apply(self) -> None:
        """Caps this process. The hard limit stays, so that its own children can have other caps."""
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = min(self.megabytes << 20, _hard_limit(resource.RLIMIT_DATA))
        resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard))

    @property
    def exceeded(self) -> str:
        """A sentence that names this cap, or the system's limit if that is lower."""
        megabytes, name = min(
            self,
            (_hard_limit(resource.RLIMIT_DATA) >> 20, "the system's RLIMIT_DATA"),
            (_hard_limit(resource.RLIMIT_AS) >> 20, "the system's RLIMIT_AS"),
        )
        return f"it needs over the limit of {megabytes:,} MB ({name})"


HELPER_CAP = MemoryCap(4096, "the memory of a helper process")
"""The cap for children that read no data from a world."""

_exhaustion_fd: int | None = None


def report_exhaustion_to(descriptor: int) -> None:
    """Makes `exit_if_exhausted` signal this eventfd, which takes no memory to do."""
    global _exhaustion_fd
    _exhaustion_fd = descriptor


def exit_if_exhausted(error: BaseException | None) -> None:
    """Ends a child process, and tells its parent why, if the error is a lack of memory."""
    if isinstance(error, BaseExceptionGroup):
        for part in error.exceptions:
            exit_if_exhausted(part)
    elif isinstance(error, MemoryError) and _exhaustion_fd is not None:
        os.eventfd_write(_exhaustion_fd, 1)
        os._exit(1)


def _hard_limit(kind: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return 1 << 62 if hard == resource.RLIM_INFINITY else hard
