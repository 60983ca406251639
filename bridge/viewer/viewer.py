"""`show`, and the viewer that it returns. docs/python.md describes them."""

import atexit
import logging
import math
import threading
import time
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.model_axes import Units, Up
from worldbridge.core.effects.substances import SUBSTANCES
from worldbridge.scene_sync.components.physics import Breakable
from worldbridge.scene_sync.python.messages import Change
from worldbridge.settings import load_settings
from worldbridge.viewer.baking import Baking
from worldbridge.viewer.host import Host
from worldbridge.viewer.link import Link, ViewerClosed
from worldbridge.viewer.nodes import Content, Nodes, Part
from worldbridge.viewer.subscription import Subscriber, Subscription
from worldbridge.viewer.transforms import Matrix, checked_matrix, to_world

log = logging.getLogger(__name__)

_LONE_NAME = "mesh"
_POLL_SECONDS = 0.02


def show(
    geometry: Any = None, *, breakable: bool | str = False, units: Units = "m", up: Up = "y"
) -> "Viewer":
    """Shows a trimesh geometry or scene, a model file or nothing, in the headset and the mirror.

    It uses the running Worldbridge or else starts one, and returns once the geometry is in the
    scene. `units` and `up` hold for all of the viewer's geometry and transforms.
    """
    return Viewer(geometry, breakable, to_world(units, up))


class Viewer:
    """A world that a program changes by name. Any thread may call its methods."""

    def __init__(self, geometry: Any, breakable: bool | str, frame: Matrix) -> None:
        self._settings = load_settings()
        self._breakable = _breakable_of(breakable)
        self._nodes = Nodes(frame, self._settings.limits)
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        self._host: Host | None = None
        self._subscription: Subscription | None = None
        self._link = Link()
        atexit.register(self.close)
        try:
            self._open(geometry)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> bool:
        """Closes the viewer. A block that its closing has cut short ends with no error."""
        cut_short = isinstance(error, ViewerClosed) and self.closed
        self.close()
        return cut_short

    @property
    def closed(self) -> bool:
        return self._link.ended.is_set()

    def add(
        self,
        name: str,
        geometry: Any,
        transform: ArrayLike | None = None,
        *,
        breakable: bool | str | None = None,
    ) -> None:
        """Shows a geometry, a scene or a model file under a name, in place of what had that name.

        Without a transform, a replacement stays where it was. `breakable` defaults to `show`'s.
        """
        name = _checked_name(name)
        matrix = None if transform is None else checked_matrix(transform, name)
        made_of = self._breakable if breakable is None else _breakable_of(breakable)
        self._link.check()
        baking = Baking(self._link.folder, self._settings, made_of)
        try:
            content, parts = baking.content_of(geometry, name)
            with self._lock:
                matrix = self._nodes.matrix_of(name) if matrix is None else matrix
                change = self._nodes.put(Part(name, None, matrix, content or Content()), parts)
                self._link.send(self._with_files(change, baking))
        except Exception:
            baking.discard()
            self._link.check()  # its folder goes when it closes
            raise

    def move(self, name: str, transform: ArrayLike) -> None:
        """Sets the 4 × 4 transform of what has that name, relative to its parent if it has one."""
        name = _checked_name(name)
        matrix = checked_matrix(transform, name)
        with self._lock:
            self._link.send(self._nodes.move(name, matrix))

    def remove(self, name: str) -> None:
        """Removes what has that name, and everything beneath it."""
        name = _checked_name(name)
        with self._lock:
            self._link.send(self._nodes.remove(name))

    def subscribe(self, subscriber: Subscriber) -> None:
        """Has a background thread call the function with each event, as a dictionary."""
        if not callable(subscriber):
            raise WorldbridgeError(f"a subscriber must be a function, not {subscriber!r}")
        self._link.check()
        with self._lock:
            self._subscription = self._subscription or Subscription(self._link.ended)
            self._subscription.subscribers.append(subscriber)

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until the viewer is closed or the time is up, and returns whether it is closed."""
        return self._link.ended.wait(None if timeout is None else _checked_seconds(timeout))

    def close(self) -> None:
        """Ends the world, and the Worldbridge that `show` started for it."""
        atexit.unregister(self.close)
        self._link.close()
        if self._subscription:
            self._subscription.close()
        host, self._host = self._host, None
        if host:
            host.close()

    def _open(self, geometry: Any) -> None:
        # Bad geometry is refused before the visitor is taken anywhere.
        baking = Baking(self._link.folder, self._settings, self._breakable)
        content, parts = (None, []) if geometry is None else baking.content_of(geometry, _LONE_NAME)
        root = Part(_LONE_NAME, None, np.eye(4), content) if content else None
        change = self._with_files(self._nodes.put(root, parts), baking)
        self._host = host = Host(self._link.address)
        while not self._link.accept(_POLL_SECONDS):
            host.has_arrived()  # it raises if Worldbridge has given up
        self._link.send(change)
        while not host.has_arrived():
            time.sleep(_POLL_SECONDS)

    def _with_files(self, change: Change, baking: Baking) -> Change:
        for warning in set(baking.warnings) - self._warned:
            self._warned.add(warning)
            log.warning("%s", warning)
        change.files = baking.files
        return change


def _checked_name(name: object) -> str:
    if not (isinstance(name, str) and name and name.isprintable()):
        raise WorldbridgeError(f"a name must be printable text, not {name!r}")
    return str(name)


def _checked_seconds(value: Any) -> float:
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        seconds = math.nan
    if math.isnan(seconds):
        raise WorldbridgeError(f"a timeout must be a number of seconds, not {value!r}")
    return min(seconds, threading.TIMEOUT_MAX)


def _breakable_of(value: object) -> Breakable | None:
    if isinstance(value, bool | np.bool_):
        return Breakable() if value else None
    if isinstance(value, str) and value in SUBSTANCES:
        return Breakable(str(value))
    raise WorldbridgeError(
        f"breakable must be True, False or one of {', '.join(SUBSTANCES)}, not {value!r}"
    )
