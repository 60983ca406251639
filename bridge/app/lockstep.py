"""Runs a world's scripts in step with world time, which stands still until they have answered."""

from worldbridge.app.scripts import MOST_ROUNDS
from worldbridge.app.world import World, WorldError
from worldbridge.base.pose import Pose
from worldbridge.core.ticks import SLACK

SCENERY_SECONDS = 1.5
"""The least time that scripts get before a picture. Many make their sky in a timer of a second."""
_LONGEST_STRIDE = 0.5
"""How long scripts run between checks of what a visitor who stands still is in."""
_PAUSE = 0.05


def start_scripts(world: World) -> None:
    """Loads the scripts of a settled world, and puts the visitor on any floor that they add."""
    if world.scripts.active:
        run_until_quiet(world, 0.0)
        world.settle()
        world.simulation.spawn()


def keep_up(world: World) -> None:
    """Call it before each tick. It does nothing unless the scripts have something to do."""
    scripts, simulation = world.scripts, world.simulation
    if scripts.active and (simulation.scripts.outbox or simulation.time >= scripts.due - SLACK):
        _advance(world, simulation.time)


def run_scripts(
    world: World, seconds: float, eyes: Pose | None = None, *, pictured: float = 0.0
) -> None:
    """Runs a settled world's scripts for a visitor who stays put, and loads what they add.

    Up to the time of a picture the world is posed too, so what they move drifts and leaves trails.
    """
    if not world.scripts.active:
        return
    world.simulation.scripts.camera = eyes or world.simulation.eyes
    scene, time = world.scene, 0.0
    run_until_quiet(world, time)
    while time < seconds:
        stops = [seconds]
        if time < pictured:
            world.simulation.show_at(time)
            scene.emissions.advance(scene, time)
            stops += scene.emissions.replay_times(scene, pictured)
        time = min(max(time + _LONGEST_STRIDE, world.scripts.due), *stops)
        run_until_quiet(world, time)
    world.settle()


def run_until_quiet(world: World, time: float) -> None:
    """Runs scripts up to a time, and lets them answer whatever the visitor is then found in."""
    visitor = world.simulation.scripts
    for _ in range(MOST_ROUNDS):
        _advance(world, time)
        visitor.check_volumes()
        if not visitor.outbox:
            return


def _advance(world: World, time: float) -> None:
    world.scripts.advance(time)
    while world.scripts.waiting:
        if world.status.state == "failed":
            raise WorldError(world.status.reason)
        world.wait(_PAUSE)
        world.sync()
    world.scene.update()
