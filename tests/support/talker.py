"""A visitor with a real source and a real audio process, but no picture."""

import time

from worldbridge.app.sound import SoundOutput
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.base.process import reap
from worldbridge.scene_sync.source.session import Request
from worldbridge.settings import Settings

STEP = 0.03


class Talker:
    """It does with sound what the frame loop does. The sound server is the environment's."""

    def __init__(self, address, position=(0, 1.6, 0), settings=None):
        self.settings = settings or Settings()
        self.world = World(Request(address=address), self.settings)
        self.world.start = Pose(position)
        self.sound = SoundOutput()
        self.microphone = self.sound.microphone

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sound.close()
        self.world.close()
        reap(wait=True)

    def turn(self):
        state = self.world.advance(0.0, Input(watched=True))
        self.sound.play(self.world, state, self.settings.sound)
        self.sound.carry_voice(self.world, self.settings.voice)


def run_until(condition, *talkers, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} stayed false for {seconds:g} s")
        for talker in talkers:
            talker.turn()
        time.sleep(STEP)
