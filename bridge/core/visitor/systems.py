"""The visitor's systems, which turn input into movement and set the frame's view."""

from worldbridge.base import maths
from worldbridge.base.pose import Pose
from worldbridge.core.context import Context
from worldbridge.core.events import CaptionRequested, TeleportRequested
from worldbridge.core.frame import Frame
from worldbridge.core.schedule import Phase
from worldbridge.core.visitor.controls import Controls, Intent
from worldbridge.core.visitor.placement import Placement
from worldbridge.core.visitor.teleport import TeleportArc

_CAPTION_SECONDS = 4.0


def install(context: Context) -> None:
    visitor, schedule = context.visitor, context.schedule
    placement = context.provide(Placement(context.scene, visitor))
    systems = _VisitorSystems(context, placement)
    schedule.add(Phase.INPUT, systems.track)
    schedule.add(Phase.CONTROL, placement.arrive, systems.control, systems.forbid_flight)
    schedule.add(Phase.PHYSICS, placement.check_ground)
    schedule.add(Phase.LOGIC, systems.move)
    schedule.add(Phase.LATE, systems.set_view)
    schedule.subscribe(TeleportRequested, systems.teleport)


class _VisitorSystems:
    def __init__(self, context: Context, placement: Placement) -> None:
        self._visitor, self._frame, self._placement = context.visitor, context.frame, placement
        self._scene, self._controls = context.scene, Controls()
        self._arc = TeleportArc(context.physics, context.visitor.character, context.immediate)
        self._aim: Pose | None = None

    def track(self, frame: Frame) -> None:
        self._visitor.track(frame.input)

    def control(self, frame: Frame) -> None:
        flying, pointing = self._visitor.character.flying, frame.targets.keys()
        intent = self._controls.read(frame.input, frame.dt, frame.settings, flying, pointing)
        if frame.rig_override:
            intent = Intent()
        if frame.aiming_hand and getattr(frame.input, frame.aiming_hand) is None:
            self._arc.release()  # the hand is lost, paused or in the menu: it did not let go
        self._aim, frame.aiming_hand = intent.aim, intent.aiming_hand
        self._visitor.apply(intent, frame.dt)

    def forbid_flight(self, frame: Frame) -> None:
        """Brings down a visitor who flies where that is forbidden, unless they are carried."""
        visitor = self._visitor
        if self._scene.environment.flight == "allowed" or not visitor.character.flying:
            return
        # Someone who only waits for the ground to load is landed by `Placement`.
        chose = self._placement.placed and (visitor.has_moved or frame.settings.fly)
        if chose and not (visitor.guided or frame.rig_override) and visitor.stop_flying():
            words = "This part of the world does not allow flying."
            frame.emit(CaptionRequested(words, frame.time + _CAPTION_SECONDS))

    def move(self, frame: Frame) -> None:
        self._visitor.tick()
        frame.eyes = maths.in_world(frame.rig_override or self._visitor.rig(), frame.input.head)

    def set_view(self, frame: Frame) -> None:
        """Finishes a teleport, sets the frame's rig, and draws the arc from that rig."""
        visitor, output = self._visitor, frame.output
        if not self._aim and (landing := self._arc.release()):
            visitor.teleport_to(landing)
        frame.rig = output.rig = frame.rig_override or visitor.rig(frame.tick_fraction)
        frame.eyes = maths.in_world(frame.rig, frame.input.head)
        output.vignette, output.fade = visitor.vignette, visitor.blink
        if self._aim:
            self._arc.aim(maths.in_world(frame.rig, self._aim))

    def teleport(self, request: TeleportRequested) -> None:
        self._placement.place(Pose(request.eyes, self._frame.eyes.rotation), "drop")
        self._visitor.blink = 1.0
