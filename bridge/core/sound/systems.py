"""The sound systems, which tell each frame what is audible, and the `play_sound` host action."""

import numpy as np
from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.core.context import Context
from worldbridge.core.effects.effects import Effects
from worldbridge.core.frame import Frame
from worldbridge.core.schedule import Phase
from worldbridge.core.sound.ambience import Ambience
from worldbridge.core.sound.emitters import Emitters
from worldbridge.core.sound.knocks import Knocks
from worldbridge.core.sound.shots import Shots
from worldbridge.core.triggers.host import HostActions
from worldbridge.scene_sync.graph.audible import Audible, OneShot, Playing

_TAIL_SECONDS = 3.0
"""After a one-shot starts, the listener is followed for this long."""


class PlaySound(Struct):
    sound: str | None = None
    """The name of the entity whose sound it is. The default is the trigger's own."""


def install(context: Context) -> None:
    systems = _SoundSystems(context)
    context.schedule.add(Phase.PHYSICS, systems.hear_bodies)
    context.schedule.add(Phase.LATE, systems.present)
    host = context.get(HostActions)
    host.register("play_sound", PlaySound, systems.play_sound)
    host.passed_on.add("play_sound")  # a program's hook may have sounds of its own


class _SoundSystems:
    def __init__(self, context: Context) -> None:
        self._scene, self._noises = context.scene, context.get(Effects).noises
        self._ambience, self._emitters = Ambience(context.scene), Emitters(context.scene)
        self._knocks, self._shots = Knocks(context.scene, context.physics), Shots()
        self._parts: tuple[tuple[Playing, ...], tuple[Playing, ...]] = (), ()
        self._sounds: tuple[Playing, ...] = ()
        self._quiet_from = 0.0

    def hear_bodies(self, _frame: Frame) -> None:
        if noise := self._knocks.tick():
            self._noises.append(noise)

    def play_sound(self, args: PlaySound, slot: int, _frame: Frame) -> None:
        scene = self._scene
        owner = slot if args.sound is None else scene.find(args.sound)
        if owner is None:
            raise WorldbridgeError(f"no entity is called '{args.sound}'")
        if (sound := scene.values["sound"][owner]) is None:
            raise WorldbridgeError(f"'{scene.values['name'][owner]}' has no sound")
        self._shots.requested.append(OneShot(sound, scene.position(slot)))

    def present(self, frame: Frame) -> None:
        time, ears = frame.time, frame.eyes.position
        shots: tuple[OneShot, ...] = ()
        if self._noises or self._shots.requested:
            shots = self._shots.take(self._noises, time, ears)
            self._noises.clear()
        if shots:
            self._quiet_from = time + _TAIL_SECONDS
        self._ambience.update(time)
        self._emitters.update(time, ears)
        everywhere, placed = self._ambience.playing, self._emitters.playing
        if everywhere is not self._parts[0] or placed is not self._parts[1]:
            self._parts, self._sounds = (everywhere, placed), everywhere + placed
        if self._sounds or time < self._quiet_from:
            positions = np.zeros((len(self._sounds), 3))
            if placed:
                positions[len(everywhere) :] = self._emitters.positions()
            reverb = self._scene.environment.reverb
            frame.output.audible = Audible(frame.eyes, self._sounds, positions, None, shots, reverb)
