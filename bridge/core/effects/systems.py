"""The systems that connect the effects to input, to walkers, and to the frame's output."""

from msgspec import structs

from worldbridge.base import maths
from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.context import Context
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.host_actions import DecalArgs, EffectActions
from worldbridge.core.effects.strikes import Strikes
from worldbridge.core.effects.types import EffectEvent, Footprint
from worldbridge.core.events import (
    EffectSettingsChanged,
    Event,
    FootprintEvent,
    FractureEvent,
    SharedBlowDue,
    Struck,
)
from worldbridge.core.frame import Frame
from worldbridge.core.schedule import Phase
from worldbridge.core.triggers.host import HostActions
from worldbridge.scene_sync.source.sharing import FractureArgs

_PUSH_SPEED = 5.0
"""The speed, in m/s, that a full-strength impact gives to a light body."""


def install(context: Context) -> None:
    scene, schedule = context.scene, context.schedule
    effects = context.provide(Effects(scene, context.physics, context.effect_settings))
    systems = _EffectSystems(context, effects)
    schedule.add(Phase.INPUT, systems.apply_hit_stop)
    schedule.add(Phase.LOGIC, systems.tick)
    schedule.add(Phase.LATE, Strikes(scene, effects.can_break).update, systems.present)
    schedule.subscribe(Struck, systems.on_struck)
    schedule.subscribe(EffectSettingsChanged, lambda event: effects.configure(event.settings))

    host, actions = context.get(HostActions), context.provide(EffectActions(scene, effects))
    host.register("fracture", FractureArgs, actions.fracture)
    host.register("decal", DecalArgs, actions.decal)


class _EffectSystems:
    def __init__(self, context: Context, effects: Effects) -> None:
        self._effects, self._physics, self._frame = effects, context.physics, context.frame
        self._visitor, self._peers = context.visitor, context.get(PeerAvatars)

    def apply_hit_stop(self, frame: Frame) -> None:
        """Pauses world time for someone at the mirror. Playback has no mouse, and never pauses."""
        feedback = self._effects.feedback
        feedback.in_headset = frame.input.in_headset
        if frame.input.pointer:
            frame.world_dt = feedback.hold(frame.world_dt)

    def tick(self, frame: Frame) -> None:
        time, walkers = frame.tick_time, [self._visitor.take_walker(), *self._peers.walkers()]
        for event in self._effects.tick(time, frame.eyes, walkers):
            frame.emit(_public_event(event, time))

    def present(self, frame: Frame) -> None:
        feedback, output = self._effects.feedback, frame.output
        output.decals = self._effects.decals
        frame.haptics += feedback.take_haptics()
        if any(shake := feedback.shake):
            output.rig = structs.replace(frame.rig, position=maths.add(frame.rig.position, shake))

    def on_struck(self, event: Struck) -> None:
        impact = event.impact
        if self._frame.shared:
            self._frame.emit(SharedBlowDue(impact))
        else:
            self._effects.strike(impact)
        push = maths.scaled(maths.unit(impact.direction), _PUSH_SPEED * impact.strength)
        if event.pushes:
            self._physics.push(impact.slot, impact.point, push)


def _public_event(event: EffectEvent, time: float) -> Event:
    time = round(time, 4)
    if isinstance(event, Footprint):
        position = maths.vec3([round(x, 4) + 0.0 for x in event.position])  # never -0.0
        return FootprintEvent(time, event.foot, position, event.surface, event.walker)
    return FractureEvent(time, event.entity, event.pieces, event.volume)
