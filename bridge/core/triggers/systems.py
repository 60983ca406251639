"""The trigger systems, with the host actions that change the inventory."""

from functools import partial

from worldbridge.core.context import Context
from worldbridge.core.events import Touched
from worldbridge.core.schedule import Phase
from worldbridge.core.triggers.clicks import report_click
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.triggers.host import HostActions
from worldbridge.core.triggers.inventory import AddScore, GiveItem, Inventory, SetState


def install(context: Context) -> None:
    host, inventory = context.provide(HostActions()), context.provide(Inventory())
    host.register("give_item", GiveItem, inventory.give_item)
    host.register("add_score", AddScore, inventory.add_score)
    host.register("set_state", SetState, inventory.set_state)

    triggers, schedule = context.provide(Triggers(context.scene, host, inventory)), context.schedule
    schedule.add(Phase.ANIMATE, lambda frame: triggers.tweens.pose(frame.time))
    schedule.add(Phase.LOGIC, triggers.tick)
    schedule.add(Phase.LATE, triggers.offer_prompts)
    schedule.subscribe(Touched, triggers.on_touched)
    context.pointer_handlers.append(triggers.on_pointer)
    context.pointer_handlers.append(partial(report_click, context.scene))
