"""The systems that serve a world's scripts. They rest until a source says that it has some."""

from worldbridge.core.context import Context
from worldbridge.core.schedule import Phase
from worldbridge.core.scripts.scripted_visitor import ScriptedVisitor
from worldbridge.core.triggers.engine import Triggers
from worldbridge.core.visitor.placement import Placement


def install(context: Context) -> None:
    scripts = ScriptedVisitor(context.scene, context.frame, context.visitor, context.get(Placement))
    context.provide(scripts)
    context.get(Triggers).may_move_visitor = scripts.vet_trigger
    context.schedule.add(Phase.LOGIC, scripts.tick)
    context.schedule.add(Phase.LATE, scripts.pointing.update, scripts.carry)
    context.pointer_handlers.append(scripts.pointing.on_pointer)
