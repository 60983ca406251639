"""What `worldbridge status` says of the worlds. The control thread answers from the last report."""

from collections.abc import Callable, Iterable

from msgspec import structs

from worldbridge.app.microphone import Microphone
from worldbridge.app.world import World
from worldbridge.app.worlds import WorldManager
from worldbridge.control.messages import Listing, PersonReport, Report, WorldReport
from worldbridge.control.server import Finish
from worldbridge.scene_sync.owf.discovery import DiscoveredWorld
from worldbridge.system.terminal import plain


def with_worlds(worlds: WorldManager, rooms: Iterable[DiscoveredWorld]) -> Finish:
    """Returns what adds them to a report, in any thread. A crowd would take too long in a frame."""
    world, coming, error = worlds.world, worlds.next, plain(worlds.error)
    current = _report_on(world) if world.request else None
    joining = _report_on(coming) if coming and coming.request else None
    discovered = tuple(Listing(room.name, room.address, room.kind) for room in rooms)
    return lambda report: structs.replace(
        report,
        worlds=(current(),) if current else (),
        joining=joining() if joining else None,
        error=error,
        discovered=discovered,
    )


def with_microphone(report: Report, microphone: Microphone) -> Report:
    state = "open" if microphone.is_open else "closed"
    return structs.replace(report, microphone=state, microphone_reason=microphone.reason)


def _report_on(world: World) -> Callable[[], WorldReport]:
    status, people = world.status, world.simulation.people.listing()
    report = WorldReport(
        address=world.address,
        state=status.state,
        entities=len(world.scene),
        name=world.name,
        reason=status.reason,
        assets=structs.asdict(world.assets.progress),
        warnings=len(world.warnings),
        peers=len(world.link.peers),
        position=world.simulation.eyes.position,
    )
    return lambda: structs.replace(
        report,
        people=tuple(PersonReport(one.id, plain(one.name), one.head.position) for one in people()),
    )
