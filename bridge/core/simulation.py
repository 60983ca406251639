"""The simulation of one world, as the rest of the program sees it.

Whatever must repeat exactly runs in fixed ticks. Ticks run until they are level with the frame's
time or just ahead of it, and the frame shows what they moved part of the way. The work itself is
done by systems: `features.py` lists who adds them, and `schedule.py` says how they are run.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from worldbridge.base import maths
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose, Rig
from worldbridge.base.vectors import Vec3
from worldbridge.core.avatars.peers import PeerAvatars
from worldbridge.core.avatars.warmup import warm_up_avatars
from worldbridge.core.body.figure import VisitorFigure
from worldbridge.core.body.warmup import warm_up_body
from worldbridge.core.chat.choices import Choices
from worldbridge.core.chat.conversation import Conversation
from worldbridge.core.context import Context
from worldbridge.core.effects.effects import Effects
from worldbridge.core.effects.settings import EffectSettings
from worldbridge.core.effects.types import Impact
from worldbridge.core.events import EffectSettingsChanged, Event, Struck
from worldbridge.core.features import FEATURES
from worldbridge.core.grab.holds import Holds
from worldbridge.core.modulation.modulations import Modulations
from worldbridge.core.motion.behaviours import Behaviours
from worldbridge.core.motion.billboards import Billboards
from worldbridge.core.schedule import Phase
from worldbridge.core.scripts.scripted_visitor import ScriptedVisitor
from worldbridge.core.settings import VisitorSettings
from worldbridge.core.ticks import SLACK, TICK
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.triggers.inventory import Inventory
from worldbridge.core.visitor.placement import Placement
from worldbridge.core.visitor.visitor import Arrival
from worldbridge.core.warmup import warm_up_kernels
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.scene import Scene

_LONGEST_FRAME = 0.25
_MOST_EVENTS = 1 << 16
_E = TypeVar("_E")


class Simulation:
    def __init__(
        self,
        scene: Scene,
        visitor: VisitorSettings | None = None,
        effects: EffectSettings | None = None,
        features: Iterable[Callable[[Context], None]] = FEATURES,
    ) -> None:
        context = Context(scene, visitor or VisitorSettings(), effects or EffectSettings())
        for install in features:
            install(context)
        self.scene, self.physics, self.visitor = scene, context.physics, context.visitor
        self.effects, self.triggers = context.get(Effects), context.get(Triggers)
        self.people = context.get(PeerAvatars)
        self.conversation, self.choices = context.get(Conversation), context.get(Choices)
        self.inventory = context.get(Inventory)
        self.holds = context.get(Holds)
        self.figure = context.get(VisitorFigure)
        self.scripts = context.get(ScriptedVisitor)
        self._context, self._frame, self._schedule = context, context.frame, context.schedule
        self._placement = context.get(Placement)
        self._events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self.subscribe(Event, self._events.append)

    @property
    def time(self) -> float:
        return self._frame.time

    @property
    def settings(self) -> VisitorSettings:
        return self._frame.settings

    @property
    def eyes(self) -> Pose:
        """The pose, in world space, from which the world is seen."""
        return maths.in_world(self.rig_override or self.visitor.rig(), self._frame.input.head)

    @property
    def rig_override(self) -> Rig | None:
        """While this is set, the world is seen from it, and the visitor does not walk."""
        return self._frame.rig_override

    @rig_override.setter
    def rig_override(self, rig: Rig | None) -> None:
        self._frame.rig_override = rig

    def configure(self, visitor: VisitorSettings, effects: EffectSettings) -> None:
        self._frame.settings = visitor
        self.visitor.configure(visitor)
        self.send(EffectSettingsChanged(effects))

    def warm_up(self) -> None:
        """Loads the kernels ahead, so that no frame of a world that is shown live waits for one."""
        warm_up_kernels()
        self.effects.warm_up()
        warm_up_body()
        warm_up_avatars()

    def send(self, event: object) -> None:
        """Delivers an event from outside the simulation, at once."""
        self._frame.emit(event)
        self._schedule.deliver()

    def subscribe(self, kind: type[_E], subscriber: Callable[[_E], object]) -> None:
        """Calls the subscriber with each such event. It must not refer to the simulation."""
        self._schedule.subscribe(kind, subscriber)

    def take_events(self) -> list[Event]:
        """Returns the public events since the last call."""
        events = list(self._events)
        self._events.clear()
        return events

    def spawn(self) -> None:
        self._schedule.run(Phase.ANIMATE)
        self._placement.spawn()

    def place(self, eyes: Pose, arrival: Arrival = "drop") -> None:
        self._schedule.run(Phase.ANIMATE)
        self._placement.place(eyes, arrival)

    def click(self, slot: int) -> None:
        """Clicks an entity, as a pointer would."""
        self.triggers.click(slot)
        self.scripts.pointing.click(slot, self.eyes.position)

    def answer(self, *, go: bool) -> None:
        """Answers a script's question whether to travel."""
        self.scripts.consent.answer(go=go)
        self._schedule.deliver()

    def strike(self, impact: Impact) -> None:
        self.send(Struck(impact))

    def grab(self, slot: int) -> bool:
        """Takes a thing from any distance, if it can be. It keeps its offset from the eyes."""
        taken = self.holds.grab_from_afar(slot, self.eyes)
        self._schedule.deliver()
        return taken

    def release(self) -> None:
        self.holds.release_from_afar(self.eyes)
        self._schedule.deliver()

    def say(self, text: str, *, everywhere: bool = False) -> None:
        self.conversation.say(text, self.eyes.position, everywhere=everywhere)
        self._schedule.deliver()

    def show_at(self, time: float, eyes: Vec3 | None = None) -> FrameState:
        """Poses the world as at a time, with no visitor and no triggers. Billboards face `eyes`."""
        scene, behaviours = self.scene, self._context.get(Behaviours)
        for earlier in scene.emissions.replay_times(scene, time):
            behaviours.pose(earlier)
            scene.update()
            scene.emissions.advance(scene, earlier)
        behaviours.pose(time)
        self._context.get(Modulations).apply(time)
        if eyes is not None:
            self._context.get(Billboards).face(eyes)
        self.scene.update()
        return FrameState(time)

    def advance(self, dt: float, input: Input) -> FrameState:
        """Runs one frame, and returns what the renderer needs to show it."""
        frame, run = self._frame, self._schedule.run
        frame.input = input
        frame.dt = frame.world_dt = min(max(dt, 0.0), _LONGEST_FRAME)
        run(Phase.INPUT)
        frame.time += frame.world_dt
        run(Phase.ANIMATE)
        run(Phase.CONTROL)
        while frame.tick * TICK < frame.time - SLACK:
            frame.tick += 1
            if self._placement.placed:
                run(Phase.PHYSICS)
                run(Phase.LOGIC)
            else:  # nothing falls or fires until the visitor has arrived
                self.physics.follow_scene()
        frame.tick_fraction = min(1 - (frame.tick * TICK - frame.time) / TICK, 1.0)
        frame.prompts, frame.haptics, frame.output = [], [], FrameState(frame.time)
        run(Phase.LATE)
        self.scene.emissions.advance(self.scene, frame.time)
        if frame.haptics:
            frame.output.haptics = frame.settings.scale_haptics(frame.haptics)
        return frame.output
