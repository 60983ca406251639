"""The share of a core that 64 moving sounds take, played to a private sound server.

The frame process's share is what a frame at 90 Hz costs with the sounds, less what it costs with
the same entities moving in silence. The server's own share is left out.
"""

import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.rig.sound import SoundServer, loudness
from worldbridge.app.sound import SoundOutput
from worldbridge.app.world import World
from worldbridge.base.input import Input
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.settings import Settings

COUNT, FRAME, SETTLING = 64, 1 / 90, 3.0


def show(world, output, slots, seconds):
    """Runs frames in real time, and returns this thread's share of a core."""
    settings, began, used = Settings().sound, time.monotonic(), time.thread_time()
    for frame in range(round(seconds / FRAME)):
        angles = np.arange(COUNT) + world.simulation.time
        circle = np.column_stack([np.cos(angles), np.sin(3 * angles) / 4, np.sin(angles)])
        world.scene.write(slots, position=world.simulation.eyes.position + 4 * circle)
        output.play(world, world.advance(FRAME, Input()), settings)
        time.sleep(max(began + (frame + 1) * FRAME - time.monotonic(), 0))
    return (time.thread_time() - used) / (time.monotonic() - began)


def measure(seconds=8.0):
    """Returns the frame process's share of a core, and the audio process's."""
    with (
        SoundServer() as server,
        mock.patch.dict("os.environ", server.environment),
        World(None, Settings()) as world,
    ):
        output, slots = SoundOutput(), [world.scene.add_local(Entity()) for _ in range(COUNT)]
        show(world, output, slots, 1.0)
        in_silence = show(world, output, slots, seconds)
        for number, slot in enumerate(slots):
            sound = Sound(recipe=Recipe("water", seed=number % 4), volume=0.2, offset=number / 9)
            world.scene.write(slot, sound=sound)
        with server.listen() as ears:
            while not ears.heard.any():
                show(world, output, slots, 0.5)
            show(world, output, slots, SETTLING)
            assert loudness(ears.heard[-4800:]).min() > 0.001
        assert len(world.advance(FRAME, Input()).audible.sounds) == COUNT
        process = psutil.Process(output.process.pid)
        process.cpu_percent()
        with_sounds = show(world, output, slots, seconds)
        mixing = process.cpu_percent() / 100
        output.close()
    return with_sounds - in_silence, mixing


def main():
    frames, mixing = measure()
    print(
        f"{COUNT} moving sounds: {frames + mixing:.1%} of a core "
        f"({frames:.1%} in the frame process, {mixing:.1%} in the audio process)"
    )


if __name__ == "__main__":
    main()
