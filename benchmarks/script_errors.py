"""Runs the client scripts of many Overte exports, and counts those that run with no error.

Worlds run offline, in lockstep, and without their models. The visitor stands at the spawn point,
and then steps into and clicks one entity of each script.
"""

import argparse
import asyncio
from collections import defaultdict
from unittest import mock

from worldbridge.app.lockstep import run_scripts, run_until_quiet
from worldbridge.app.open_options import OpenOptions
from worldbridge.app.scripts import ScriptLink
from worldbridge.base import maths
from worldbridge.base.input import STANDING_EYE_HEIGHT
from worldbridge.base.pose import Pose
from worldbridge.base.vectors import UP
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.overte.scripting import host
from worldbridge.scene_sync.overte.scripting.diagnostics import Diagnostics
from worldbridge.scene_sync.overte.scripting.files import is_inline
from worldbridge.scene_sync.overte.scripting.process import ScriptProcess
from worldbridge.scene_sync.overte.scripting.roster import Roster
from worldbridge.scene_sync.overte.translate import key_of
from worldbridge.scene_sync.source import dispatch
from worldbridge.scene_sync.source.messages import ConnectionStatus, Logged, Warned
from worldbridge.scene_sync.source.scripts import HIPS_HEIGHT, FromScripts
from worldbridge.scene_sync.source.session import Session
from worldbridge.settings import Settings

SECONDS_AT_EACH = 0.5


class Tally:
    """What became of each script. A URL with another query is the same script."""

    def __init__(self):
        self.begun, self.loaded, self.errors = set(), set(), defaultdict(set)
        self.entities = {}
        """In the present world, an entity of each script."""

    def watch(self):
        self._after(Roster, "_fetch", lambda _, script, after: self.begun.add(name_of(script)))
        self._after(Roster, "changes", self._note_running)
        self._after(Diagnostics, "_threw", lambda _, script, error: self._fail(script, error.text))
        self._after(host.ScriptHost, "stop", lambda _, script, why: self._fail(script, why))

    def _after(self, owner, name, note):
        method = getattr(owner, name)

        def noting(*arguments):
            result = method(*arguments)
            note(*arguments)
            return result

        mock.patch.object(owner, name, noting).start()

    def _note_running(self, roster):
        for script in roster.running.values():
            self.entities.setdefault(name_of(script), script.entity)
        self.loaded.update(self.entities)

    def _fail(self, script, reason):
        self.errors[name_of(script)].add(reason[:200])

    def report(self):
        for name in sorted(self.begun - self.loaded):
            print(f"not loaded: {name}")
        for name, reasons in sorted(self.errors.items()):
            print(f"failed: {name}", *sorted(reasons)[:3], sep="\n    ")
        clean, absent = self.loaded - self.errors.keys(), self.begun - self.loaded
        print(f"{len(clean)} of {len(self.loaded)} ran with no error; {len(absent)} did not load")


def name_of(script):
    return script.source if is_inline(script.source) else script.source.partition("?")[0]


class LightWorld:
    """Stands in for a `World` and its `SourceClient`, with the source in this process."""

    status = ConnectionStatus("live")

    def __init__(self, runner, request, *, verbose):
        self._runner, self._session, self._verbose = runner, Session(request), verbose
        self._news = asyncio.Event()
        self._session.publisher.on_change = self._news.set
        self._source = runner.get_loop().create_task(dispatch.run(self._session))
        self.scene = Scene()
        self.simulation = Simulation(self.scene)
        self.scripts = ScriptLink(self.simulation.scripts, self)

    def send(self, message):
        self._runner.get_loop().call_soon(self._session.receive, message)

    def flush(self):
        pass

    def wait(self, timeout):
        if self._source.done():
            raise SystemExit(self._source.exception())
        self._runner.get_loop().call_later(timeout, self._news.set)
        self._runner.run(self._news.wait())
        self._news.clear()

    def sync(self):
        while self._session.publisher.pending:
            self.scene.apply(delta := self._session.publisher.cut())
            for message in delta.messages:
                if isinstance(message, FromScripts):
                    self.scripts.receive(message)
                elif self._verbose and isinstance(message, Warned | Logged):
                    print(f"    {message.text}")

    def settle(self):
        self.sync()
        while not self.scene.complete:
            self.wait(0.05)
            self.sync()
        self.scene.update()

    def close(self):
        self._source.cancel()
        self._runner.run(asyncio.wait([self._source]))


def visit(world, seconds, tally):
    world.settle()
    world.simulation.spawn()
    run_scripts(world, seconds)
    visitor, scene = world.simulation.scripts, world.scene
    for entity in list(tally.entities.values()):
        if (slot := scene.slots.get(key_of(entity))) is not None:
            hips = maths.vec3(scene.world[slot, :, 3].tolist())
            visitor.camera = Pose(maths.add(hips, UP, STANDING_EYE_HEIGHT - HIPS_HEIGHT))
            visitor.pointing.click(slot, visitor.camera.position)
            seconds += SECONDS_AT_EACH
            run_until_quiet(world, seconds)
    tally.entities.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="+")
    parser.add_argument("--map-url", action="append", default=[], metavar="PREFIX=FOLDER")
    parser.add_argument("--seconds", type=float, default=60.0, help="at the spawn point")
    parser.add_argument("--verbose", action="store_true", help="show warnings and prints")
    given = parser.parse_args()
    mappings = tuple(tuple(pair.rsplit("=", 1)) for pair in given.map_url)
    options, tally = OpenOptions(mappings=mappings, offline=True), Tally()
    tally.watch()
    # All worlds share one engine process, so each must be given time to finish its last tick.
    process = ScriptProcess()
    shared = mock.Mock(boot=process.boot, tick=process.tick)
    with (
        mock.patch.multiple(host, ScriptProcess=lambda: shared, _GOODBYE_SECONDS=None),
        asyncio.Runner() as runner,
    ):
        for export in given.exports:
            print(export, flush=True)
            request = options.request(export, Settings(), lockstep=True, silent=True)
            world = LightWorld(runner, request, verbose=given.verbose)
            visit(world, given.seconds, tally)
            world.close()
        process.close()
    tally.report()


if __name__ == "__main__":
    main()
