"""Somebody in the simulated headset, who reads what a daemon shows and has only the controllers."""

import json
import math
import sys
from contextlib import contextmanager, suppress

from tests.end_to_end import watching as see
from tests.end_to_end.meeting import Headset
from tests.support import reading
from tests.support.daemon import eventually
from worldbridge.base import maths
from worldbridge.control import client

PATIENCE = 180
_POINTING_FROM = (0.2, -0.4, -0.2)
"""Where the right hand is while it points, from the eyes."""


class Wearer:
    """Each action returns once a frame has been given it, however slow the frames are."""

    def __init__(self, daemon, headset, report):
        self.daemon, self._headset, self._report = daemon, headset, report
        self.process = daemon.process

    @property
    def _rig(self):
        return self._headset.rig

    def ask(self, command):
        return client.ask(command, timeout=3)

    def until(self, probe):
        """The first true thing that the probe returns. A stalled Monado is started again."""

        def attempt():
            with suppress(client.NoAnswer):
                if self._is_held_up():
                    self._headset.restart_if_stalled(self)
                return probe()

        try:
            return eventually(attempt, PATIENCE)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the last frame was {self._last_frame()}") from None

    def words(self):
        """Each label of the last frame, and where its middle is in the room."""
        return self._last_frame()["words"]

    def read(self, start):
        """Waits for a label that starts so, and returns it."""
        return self.until(lambda: next((w for w in self.words() if w.startswith(start)), None))

    def choose(self, *labels):
        for label in labels:
            place = self.until(lambda label=label: self.words().get(label))
            hand = maths.add(tuple(self._rig.head.position), _POINTING_FROM)
            self._rig.right.pose.set(hand, maths.looking(maths.subtract(place, hand)))
            for self._rig.right.trigger in (1, 0):
                self._send()

    def open_menu(self):
        """It waits for the menu to close first, as it does in each new world."""
        self.until(lambda: "Worlds" not in self.words())
        for self._rig.left.b_click in (True, False):
            self._send()

    def step_to(self, x, z):
        self._rig.head.set((x, see.EYE_HEIGHT, z))
        self._send()

    def move_hand(self, position, *, closed, velocity=(0, 0, 0)):
        hand = self._rig.right
        hand.pose.set(position, (0, 0, 0, 1))
        hand.squeeze, hand.linear_velocity[:] = closed, velocity
        self._send()

    def _send(self):
        rig = self._rig

        def has_arrived():
            frame = self._last_frame()
            return (
                (hand := frame["right"])
                and math.dist(hand["aim"]["position"], rig.right.pose.position) < 0.001
                and (hand["trigger"], hand["squeeze"]) == (rig.right.trigger, rig.right.squeeze)
                and frame["menu"] == rig.left.b_click
            )

        rig.send()
        self.until(has_arrived)

    def _is_held_up(self):
        """A daemon that is only slow, as when it compiles shaders, is better left to finish."""
        stalled = client.status().headset == "stalled"
        return stalled and self.process.cpu_percent(interval=0.5) < 3

    def _last_frame(self):
        return json.loads(self._report.read_bytes())


@contextmanager
def wearer_of_a_daemon(folder):
    report = folder / "frame.json"
    program = [sys.executable, "-P", reading.__file__, report]
    with Headset() as headset, see.clean_daemon(folder, program=program) as daemon:
        wearer = Wearer(daemon, headset, report)
        wearer.until(report.exists)
        yield wearer
