"""`worldbridge status`"""

from collections.abc import Iterator

from worldbridge.commands.options import Json
from worldbridge.control import client
from worldbridge.control.messages import Report, WorldReport
from worldbridge.system.terminal import print_json, print_table


def command(json: Json = False) -> None:
    """Show what the running Worldbridge is doing."""
    report = client.status()
    if json:
        print_json(report)
    else:
        print_table(_rows(report))


def _rows(report: Report) -> Iterator[tuple[str, str]]:
    if report.compiling is not None:
        yield "First start", f"{report.compiling}% compiled"
    for world in report.worlds:
        yield from _world_rows("World", world)
    if not report.worlds:
        yield "World", "none"
    if report.joining:
        yield from _world_rows("Joining", report.joining)
    if report.error and not any(world.reason == report.error for world in report.worlds):
        yield "Last join", f"failed: {report.error}"
    yield "Headset", report.headset
    if report.paused:
        yield "Controllers", "paused"
    reason = report.microphone_reason
    yield "Microphone", report.microphone + (f": {reason}" if reason else "")
    yield "Frames", f"{report.frames:,}"
    if report.timings:
        yield "Frame ms", ", ".join(f"{stage} {ms:.2f}" for stage, ms in report.timings.items())
    for number, found in enumerate(report.discovered):
        yield "" if number else "Nearby", f"{found.name} ({found.address})"


def _world_rows(title: str, world: WorldReport) -> Iterator[tuple[str, str]]:
    yield title, world.name + ("" if world.name == world.address else f" ({world.address})")
    yield "  State", world.state + (f": {world.reason}" if world.reason else "")
    yield "  Entities", f"{world.entities:,}"
    if wanted := world.assets["wanted"]:
        failed = world.assets["failed"]
        loaded = f"{wanted - world.assets['loading'] - failed:,} of {wanted:,} loaded"
        yield "  Assets", loaded + (f", {failed:,} failed" if failed else "")
    if world.peers:
        yield "  People", f"{world.peers:,}"
