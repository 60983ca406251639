"""Reads the script of `worldbridge play`, and performs its steps tick by tick."""

import logging
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from worldbridge.base.errors import WorldbridgeError
from worldbridge.base.input import Input
from worldbridge.base.pose import Pose
from worldbridge.base.text import as_lines
from worldbridge.core.chat.conversation import checked_line
from worldbridge.core.effects.strikes import impact_at
from worldbridge.core.events import Event
from worldbridge.core.simulation import Simulation
from worldbridge.core.ticks import SLACK, TICK, TICKS_A_SECOND
from worldbridge.scene_sync.graph.frame import FrameState

log = logging.getLogger(__name__)

_Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]
_Point = tuple[_Coordinate, _Coordinate, _Coordinate]
_ACTIONS = ("move", "walk", "click", "strike", "give", "say", "grab", "release")
_MOST_EXTRA_TICKS = 600 * TICKS_A_SECOND


class ScriptError(WorldbridgeError):
    """A script cannot be read, or names something that the world lacks."""


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    t: Annotated[float, Meta(ge=0, le=86400)]
    move: _Point | None = None
    walk: _Point | None = None
    click: str | None = None
    strike: str | None = None
    give: str | None = None
    say: str | None = None
    grab: str | None = None
    release: bool | None = None


def read_script(data: bytes, name: str) -> list[Step]:
    """Returns the steps in order of time. Steps at the same time keep their order."""
    steps = []
    for number, line in enumerate(as_lines(data).split("\n"), 1):
        if not line.strip():
            continue
        try:
            step = msgspec.json.decode(line, type=Step)
            if step.say is not None:
                checked_line(step.say)
        except (msgspec.DecodeError, RecursionError, WorldbridgeError) as error:
            raise ScriptError(f"{name}, line {number}: {error}") from None
        if len(actions := [key for key in _ACTIONS if getattr(step, key) is not None]) > 1:
            raise ScriptError(f"{name}, line {number}: give {' and '.join(actions)} a line each")
        steps.append(step)
    return sorted(steps, key=lambda step: step.t)


def perform(
    simulation: Simulation,
    steps: Sequence[Step],
    before_tick: Callable[[], None] = lambda: None,
    after_tick: Callable[[FrameState], None] = lambda _: None,
) -> Iterator[Event]:
    """Runs to the last step's time, and on until a walk or a fracture under way is over.

    Each step is taken just before the first tick that is not earlier than it.
    """

    def tick() -> list[Event]:
        before_tick()
        after_tick(simulation.advance(TICK, Input()))
        return simulation.take_events()

    for step in steps:
        while simulation.time + TICK < step.t - SLACK:
            yield from tick()
        _perform_step(simulation, step)
    yield from tick()
    for _ in range(_MOST_EXTRA_TICKS):
        if not (simulation.visitor.goal or simulation.effects.busy):
            break
        yield from tick()


def _perform_step(simulation: Simulation, step: Step) -> None:
    if step.move:
        simulation.place(Pose(step.move, simulation.eyes.rotation), "exact")
        simulation.visitor.own_moves += 1
    elif step.walk:
        simulation.visitor.walk_to(step.walk)
    elif step.click is not None:
        simulation.click(_slot_of(simulation, step.click, step))
    elif step.strike is not None:
        slot = _slot_of(simulation, step.strike, step)
        if simulation.scene.shown[slot]:
            simulation.strike(impact_at(simulation.scene, slot, simulation.eyes.position))
    elif step.give is not None:
        simulation.inventory.items.add(step.give)
    elif step.say is not None:
        simulation.say(step.say)
    elif step.grab is not None:
        if not simulation.grab(_slot_of(simulation, step.grab, step)):
            log.warning("'%s' cannot be picked up (the step at t = %g)", step.grab, step.t)
    elif step.release:
        simulation.release()


def _slot_of(simulation: Simulation, name: str, step: Step) -> int:
    scene = simulation.scene
    served = scene.served_slots()
    names = scene.values["name"][served].tolist()
    if name in names:
        return int(served[names.index(name)])
    near = get_close_matches(name, names[:10_000], n=1)
    hint = f". Did you mean '{near[0]}'?" if near else ""
    raise ScriptError(f"no entity is called '{name}' (the step at t = {step.t:g}){hint}")
