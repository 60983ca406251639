"""How soon an Overte world's scripts run, their share of a core, and what they add to a frame."""

import argparse
import asyncio
import json
import statistics
import time
from unittest import mock

import psutil
from msgspec import structs

from frames.ours import running_loop
from frames.timing import eye_size
from worldbridge.app.open_options import OpenOptions
from worldbridge.scene_sync.overte.scripting.host import ScriptHost
from worldbridge.scene_sync.source import dispatch
from worldbridge.scene_sync.source.session import Session
from worldbridge.settings import Settings

WARM_UP_SECONDS = 5
FRAME_SECONDS = 1 / 90


async def start_up(request):
    """From the first scripted entity's arrival until every script has preloaded."""
    arrivals, assign = [], ScriptHost._assign

    def note(host, entity, source):
        if source:
            arrivals.append((host, time.perf_counter(), time.process_time()))
        assign(host, entity, source)

    session = Session(structs.replace(request, lockstep=True))
    with mock.patch.object(ScriptHost, "_assign", note):
        source = asyncio.create_task(dispatch.run(session))
        while not arrivals:
            if source.done():
                raise SystemExit(source.exception() or "the world has no scripts")
            await asyncio.sleep(0.001)
        host, wall, cpu = arrivals[0]
        await host.advance(0.0)
    found = {
        "scripts": len(host.roster.running),
        "start_s": time.perf_counter() - wall,
        "start_cpu_s": time.process_time() - cpu + cpu_seconds(psutil.Process().children()),
    }
    source.cancel()
    await asyncio.wait([source])
    return found


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def frames(loop, seconds):
    """Each frame's CPU time up to its drawing, and in it, in milliseconds."""
    end, taken = time.perf_counter() + seconds, []
    while (began := time.perf_counter()) < end:
        loop.turn()
        taken.append((loop.timings.latest["world"], loop.timings.latest["draw"]))
        time.sleep(max(began + FRAME_SECONDS - time.perf_counter(), 0))
    return taken


def visit(app, loop, address, options, seconds, *, enabled):
    """The usual frame, and the share of a core that the source and its children take."""
    scripts = structs.replace(app.settings.scripts, enabled=enabled)
    app.travel.settings = structs.replace(app.settings, scripts=scripts)
    old = app.world
    app.travel.options = options
    app.join(address)
    while app.world is old or not app.world.arrived or app.world.assets.busy:
        frames(loop, 0.1)
        if app.error:
            raise SystemExit(app.error)
    frames(loop, WARM_UP_SECONDS)
    source = psutil.Process(app.world.source._child.pid)
    family = [source, *source.children()]
    began, used = time.perf_counter(), cpu_seconds(family)
    world, draw = map(statistics.median, zip(*frames(loop, seconds), strict=True))
    share = (cpu_seconds(family) - used) / (time.perf_counter() - began)
    return {"core_percent": 100 * share, "world_ms": world, "draw_ms": draw}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("--map-url", action="append", default=[], metavar="PREFIX=FOLDER")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--no-draw", action="store_true", help="for a machine with no GPU")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    mappings = tuple(tuple(pair.rsplit("=", 1)) for pair in given.map_url)
    options = OpenOptions(mappings=mappings, offline=given.offline)
    found = asyncio.run(start_up(options.request(given.address, Settings())))
    cpu_clock = mock.patch("worldbridge.app.timings.time", perf_counter=time.thread_time)
    with cpu_clock, running_loop(given.eye, shadows=False) as (app, loop, _):
        if given.no_draw:
            loop.displays.draw = loop.displays.present = lambda *_: None
        off, on = (
            visit(app, loop, given.address, options, given.seconds, enabled=enabled)
            for enabled in (False, True)
        )
    found |= {f"added_{key}": on[key] - off[key] for key in on}
    found = {key: round(value, 3) for key, value in found.items()}
    print(json.dumps(found) if given.json else ", ".join(f"{k} {v}" for k, v in found.items()))


if __name__ == "__main__":
    main()
