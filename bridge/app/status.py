"""What `worldbridge status` says of the worlds. The control thread answers from the last report."""

from collections.abc import Iterable

from msgspec import structs

from worldbridge.app.microphone import Microphone
from worldbridge.app.world import World
from worldbridge.app.worlds import WorldManager
from worldbridge.control.messages import Listing, PersonReport, Report, WorldReport
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.system.terminal import plain


def with_worlds(report: Report, worlds: WorldManager, rooms: Iterable[DiscoveredWorld]) -> Report:
    world, coming = worlds.world, worlds.next
    return structs.replace(
        report,
        worlds=(_report_on(world),) if world.request else (),
        joining=_report_on(coming) if coming and coming.request else None,
        error=plain(worlds.error),
        discovered=tuple(Listing(room.name, room.address, room.kind) for room in rooms),
    )


def with_microphone(report: Report, microphone: Microphone) -> Report:
    state = "open" if microphone.is_open else "closed"
    return structs.replace(report, microphone=state, microphone_reason=microphone.reason)


def _report_on(world: World) -> WorldReport:
    status = world.status
    return WorldReport(
        address=world.address,
        state=status.state,
        entities=len(world.scene),
        name=world.name,
        reason=status.reason,
        assets=structs.asdict(world.assets.progress),
        warnings=len(world.warnings),
        peers=len(world.peers),
        position=world.simulation.eyes.position,
        people=tuple(
            PersonReport(person.id, plain(person.name), person.head.position)
            for person in world.simulation.people.present()
        ),
    )
