"""One world's core: fixed ticks for what must repeat exactly, and a pose for each frame."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import structs

from worldbridge.base import maths
from worldbridge.base.input import Haptic, Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import Vec3
from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.types import EffectEvent, Footprint, Impact
from worldbridge.core.events import Event, FootprintEvent, FractureEvent, HostCall
from worldbridge.core.hud.captions import Captions
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.core.motion.behaviours import Behaviours
from worldbridge.core.motion.billboards import Billboards
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import SLACK, TICK
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.triggers.host import HostActions, Inventory
from worldbridge.core.viewpoint import start_view
from worldbridge.core.visitor.controls import Controls, Intent
from worldbridge.core.visitor.pointers import Pointers
from worldbridge.core.visitor.strikes import Strikes
from worldbridge.core.visitor.teleport import TeleportArc
from worldbridge.core.visitor.visitor import Arrival, Visitor
from worldbridge.core.warmup import warm_up_kernels
from worldbridge.scene_sync.components.entity import Peer
from worldbridge.scene_sync.graph.columns import Topic
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.scene import Scene

_LONGEST_FRAME = 0.25
_MOST_EVENTS = 1 << 16
_TICKS_BETWEEN_LANDINGS = 20
_IMPULSE_SPEED = 5.0


class Simulation:
    """Triggers wait until the visitor is placed, which is at the latest when the scene is whole."""

    def __init__(
        self,
        scene: Scene,
        visitor: VisitorSettings | None = None,
        effects: EffectSettings | None = None,
    ) -> None:
        self.scene, self.settings = scene, visitor or VisitorSettings()
        self.time = 0.0
        self.travel_to: str | None = None
        """An address that a trigger asked for. Whoever acts on it clears it."""
        self.rig_override: Rig | None = None
        """While set, the world is seen from this rig, and the visitor does not walk."""
        self.inventory = Inventory()
        self.physics = Physics(scene)
        self.effects = Effects(scene, self.physics, effects or EffectSettings())
        self.visitor = Visitor(scene, self.physics, self.settings)
        self._host = HostActions(scene, self.effects, self.inventory)
        self.triggers = Triggers(scene, self._host, self.inventory)
        self._behaviours, self._billboards = Behaviours(scene), Billboards(scene)
        self._immediate = ImmediateEntities(scene)
        self._controls, self._strikes = Controls(), Strikes(scene, self.effects.can_break)
        self._pointers = Pointers(self.triggers, self._immediate)
        self._arc = TeleportArc(self.physics, self.visitor.character, self._immediate)
        self._captions, self._peers = (
            Captions(self._immediate),
            PeerAvatars(self._immediate, self.physics),
        )
        self._events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self._ticks = 0
        self._input: Input | None = None
        self._placed = False
        self._arrival: tuple[Pose, Arrival] | None = None
        """Where the visitor was put, until they stir. The ground there may still be loading."""
        self._reformed = scene.track(Topic.RENDERABLE)

    @property
    def eyes(self) -> Pose:
        """In world space."""
        if self.rig_override and self._input:
            return maths.in_world(self.rig_override, self._input.head)
        return self.visitor.eyes

    @property
    def on_host_action(self) -> Callable[[HostCall], None] | None:
        """Called, within a tick, for each host action that Worldbridge does not know."""
        return self._host.hook

    @on_host_action.setter
    def on_host_action(self, hook: Callable[[HostCall], None] | None) -> None:
        self._host.hook = hook

    def configure(self, visitor: VisitorSettings, effects: EffectSettings) -> None:
        self.settings = visitor
        self.visitor.configure(visitor)
        self.effects.configure(effects)

    def warm_up(self) -> None:
        """For each world that is shown live: no frame will then wait for a kernel to compile."""
        warm_up_kernels()
        self.effects.warm_up()

    def spawn(self) -> None:
        view = start_view(self.scene, for_picture=False)
        self.place(Pose(view.position, view.rotation), "land")

    def place(self, eyes: Pose, arrival: Arrival = "drop") -> None:
        self._pose_scene()
        self.visitor.place(eyes, arrival)
        self._placed, self._arrival = True, (eyes, arrival)
        self._reformed.clear()

    def set_peers(self, peers: Iterable[Peer]) -> None:
        self._peers.set(peers)

    def strike(self, impact: Impact) -> None:
        self.effects.strike(impact)
        push = maths.scaled(maths.unit(impact.direction), _IMPULSE_SPEED * impact.strength)
        self.physics.push(impact.slot, impact.point, push)

    def take_events(self) -> list[Event]:
        events = list(self._events)
        self._events.clear()
        return events

    def show_at(self, time: float, eyes: Vec3 | None = None) -> FrameState:
        """Poses the world as at a time, with no visitor and no triggers. Billboards face `eyes`."""
        self._behaviours.pose(time)
        if eyes is not None:
            self._billboards.face(eyes)
        self.scene.update()
        return FrameState(time)

    def advance(self, dt: float, input: Input) -> FrameState:
        """One frame. Ticks run just ahead of it, and what they move is shown part of the way."""
        feedback, visitor = self.effects.feedback, self.visitor
        feedback.in_headset = input.in_headset
        dt = min(max(dt, 0.0), _LONGEST_FRAME)
        self._track(input)
        self.time += self._held(dt)
        self._pose_scene()
        busy = {side for side in self._pointers.targets if side}
        intent = self._controls.read(input, dt, self.settings, visitor.character.flying, busy)
        intent = Intent() if self.rig_override else intent
        visitor.obey(intent, dt)
        self._peers.glide(dt)
        while self._ticks * TICK < self.time - SLACK:
            self._tick()
        part = min(1 - (self._ticks * TICK - self.time) / TICK, 1.0)
        self.physics.interpolate(part)
        if not intent.aim and (landing := self._arc.release()):
            visitor.leap_to(landing)
        rig = self.rig_override or visitor.rig(part)
        haptics = self._interact(dt, input, intent, rig)
        self.scene.update()
        if any(shake := feedback.shake):
            rig = structs.replace(rig, position=maths.add(rig.position, shake))
        return FrameState(
            self.time, rig, self.effects.decals, visitor.vignette, visitor.blink, haptics
        )

    def _held(self, dt: float) -> float:
        """Hit-stop is for someone at the mirror. A script has no pointer, and keeps its time."""
        return self.effects.feedback.hold(dt) if self._input and self._input.pointer else dt

    def _track(self, input: Input) -> None:
        first, self._input = self._input is None, input
        self.visitor.track(input)
        if not self._placed and self.scene.complete:
            self.spawn()
        elif first and self._arrival and input.head != Input().head:
            self.place(*self._arrival)  # now that it is known how the user stands

    def _pose_scene(self) -> None:
        self.triggers.tweens.pose(self.time)
        self._behaviours.pose(self.time)
        self.scene.update()

    def _tick(self) -> None:
        self._ticks += 1
        if not self._placed:
            self.physics.follow_scene()
            return
        time, visitor = self._ticks * TICK, self.visitor
        self._land_again()
        touched = self.physics.tick(visitor.character.feet, not visitor.character.flying)
        self.scene.update()
        visitor.tick()
        eyes = self.eyes
        self.triggers.reach = self.rig_override.scale if self.rig_override else 1.0
        outcome = self.triggers.tick(time, eyes.position, touched)
        self._events += outcome.events
        self.travel_to = outcome.travel or self.travel_to
        if outcome.caption:
            self._captions.show(outcome.caption, time)
        if outcome.teleport:
            self.place(Pose(outcome.teleport, eyes.rotation))
            visitor.blink = 1.0
        walkers = [visitor.take_walker(), *self._peers.walkers()]
        self._events += (_dated(event, time) for event in self.effects.tick(time, eyes, walkers))
        self.scene.update()

    def _land_again(self) -> None:
        if self.visitor.stirred:
            self._arrival = None
        if self._ticks % _TICKS_BETWEEN_LANDINGS == 0 and self._reformed:
            slots = self._reformed.take()
            if self._arrival and (self.scene.key[slots] >= 0).any():
                self.visitor.land_again(*self._arrival)

    def _interact(self, dt: float, input: Input, intent: Intent, rig: Rig) -> tuple[Haptic, ...]:
        """Points, strikes and draws what belongs to the visitor, from the rig as it is shown."""
        eyes, prompts = maths.in_world(rig, input.head), self.triggers.prompts()
        self._billboards.face(eyes.position)
        haptics = self._pointers.point(input, rig, eyes.position, intent.aiming_hand, bool(prompts))
        for impact in self._strikes.find(input, rig, self.time):
            self.strike(impact)
        if intent.aim:
            self._arc.aim(maths.in_world(rig, intent.aim))
        self._captions.draw_caption(self.time, dt, rig, input)
        pointed = set(self._pointers.targets.values())
        if self.rig_override:  # everything is in a giant's reach
            prompts = [prompt for prompt in prompts if prompt.slot in pointed]
        self._captions.draw_prompt(prompts, eyes, pointed)
        self._peers.draw(eyes.position, name_tags=self.settings.name_tags)
        self._immediate.finish()
        return softened([*haptics, *self.effects.feedback.take_haptics()], self.settings)


def softened(haptics: Iterable[Haptic], settings: VisitorSettings) -> tuple[Haptic, ...]:
    strength = settings.haptics
    return tuple(Haptic(h.side, h.amplitude * strength, h.seconds) for h in haptics if strength)


def _dated(event: EffectEvent, time: float) -> Event:
    time = round(time, 4)
    if isinstance(event, Footprint):
        position = maths.vec3([round(x, 4) for x in event.position])
        return FootprintEvent(time, event.foot, position, event.surface, event.walker)
    return FractureEvent(time, event.entity, event.pieces, event.volume)
