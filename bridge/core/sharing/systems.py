"""The systems that keep a world in step with a shared room. They idle in any other world."""

from worldbridge.core.context import Context
from worldbridge.core.events import SharedBlowDue, SourceRestarted
from worldbridge.core.schedule import Phase
from worldbridge.core.sharing.abandoned import AbandonedThings
from worldbridge.core.sharing.replica import Replica
from worldbridge.core.triggers.engine import SharedTriggerDue
from worldbridge.scene_sync.source.sharing import (
    Abandoned,
    Changed,
    Denied,
    Fired,
    Hit,
    Restored,
    Sharing,
)


def install(context: Context) -> None:
    replica, schedule = Replica(context), context.schedule
    abandoned = AbandonedThings(context)
    schedule.add(Phase.LOGIC, replica.breaks.tick, replica.marks.tick, abandoned.tick)
    schedule.subscribe(Abandoned, abandoned.add)
    schedule.subscribe(SharedTriggerDue, replica.ask_to_fire)
    schedule.subscribe(SharedBlowDue, replica.ask_to_strike)
    schedule.subscribe(Sharing, replica.on_sharing)
    schedule.subscribe(SourceRestarted, lambda _: replica.on_sharing(Sharing(shared=False)))
    schedule.subscribe(Restored, replica.on_restored)
    schedule.subscribe(Fired, replica.on_fired)
    schedule.subscribe(Changed, replica.changes.on_changed)
    schedule.subscribe(Hit, replica.on_hit)
    schedule.subscribe(Denied, replica.on_denied)
