"""The systems that move things by hand, and that follow what others move."""

from worldbridge.base.input import Side
from worldbridge.core.context import Context
from worldbridge.core.events import SourceRestarted
from worldbridge.core.frame import Frame
from worldbridge.core.grab.hands import GrabbingHand
from worldbridge.core.grab.holds import Holds
from worldbridge.core.grab.keys import ThingKeys
from worldbridge.core.grab.mouse import GrabbingMouse
from worldbridge.core.grab.others import OthersThings
from worldbridge.core.grab.own import OwnThings
from worldbridge.core.grab.things import Things
from worldbridge.core.pointers.tracing import Pointer
from worldbridge.core.schedule import Phase
from worldbridge.scene_sync.source.messages import OthersMoved, Refused

_SIDES: tuple[Side, ...] = ("left", "right")


def install(context: Context) -> None:
    scene, physics, schedule = context.scene, context.physics, context.schedule
    keys = context.provide(ThingKeys(scene))
    others = context.provide(OthersThings(scene, physics, keys))
    own = context.provide(OwnThings(scene, physics, context.frame, keys, others))
    things = Things(scene, physics, context.visitor.character, others)
    holds = context.provide(Holds(scene, physics, context.frame, things, own))
    hands = {side: GrabbingHand(side, things, holds, context.immediate) for side in _SIDES}
    mouse = GrabbingMouse(things, holds, context.immediate)

    def note_hit(pointer: Pointer, _: Frame) -> None:
        if pointer.side:
            hands[pointer.side].hit = pointer.hit

    def note_full_hands(frame: Frame) -> None:
        frame.full_hands = [side for side in _SIDES if side in holds.by_holder]

    context.pointer_handlers.insert(0, note_hit)
    schedule.add(Phase.INPUT, *(hand.filter_input for hand in hands.values()))
    schedule.add(Phase.ANIMATE, others.pose, own.follow_others)  # a gap is from this frame's pose
    schedule.add(Phase.LOGIC, own.tick, holds.keep_clear)
    schedule.add(Phase.LATE, holds.update, *(hand.update for hand in hands.values()))
    schedule.add(Phase.LATE, mouse.update, note_full_hands, own.report)
    schedule.subscribe(OthersMoved, lambda message: others.receive(message.rows))
    schedule.subscribe(Refused, own.on_refused)
    schedule.subscribe(SourceRestarted, lambda _: others.forget_all())
