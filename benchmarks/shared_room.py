"""What a frame costs in a shared room while other guests each carry something.

The real frame loop is one more guest, and holds something too. It needs only OpenGL: the room is on
loopback, and is not announced. CPU time is measured as in `people.py`.
"""

import argparse
import asyncio
import itertools
import json
import math
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from people import rounded
from people_parts.avatars import time_frames

from frames.ours import load, running_loop
from frames.timing import eye_size

RATE = 50
_PATIENCE = 120.0


def place_of(number):
    return number % 4 * 2 - 3.0, -3.0 - number // 4 * 2


def world(guests):
    """A floor, and a crate for each guest. The last is the frame loop's."""
    floor = {
        "id": guests + 1,
        "name": "floor",
        "transform": {"position": [0, -0.5, 0]},
        "shape": {"Cuboid": {"x": 60, "y": 1, "z": 60}},
    }
    sun = {"id": guests + 2, "light": {"light_type": "directional", "direction": [-1, -2, -1]}}
    crates = [
        {
            "id": number,
            "name": f"crate {number}",
            "transform": {"position": [x, 0.15, z]},
            "shape": {"Cuboid": {"x": 0.3, "y": 0.3, "z": 0.3}},
            "material": {"color": [0.8, number / (guests + 1), 0.2, 1]},
            "ext-physics": {"body": "dynamic"},
        }
        for number, (x, z) in enumerate([*map(place_of, range(guests)), (0.5, -1.5)])
    ]
    header = {"version": 3, "meta": {"name": "Crates"}, "avatar": {"spawn_position": [0, 0, 2]}}
    return header | {"entities": [floor, sun, *crates]}


async def serve(folder, guests, sender):
    from worldbridge.cache.settings import Limits
    from worldbridge.scene_sync.owf import room
    from worldbridge.scene_sync.owf.server import Server

    room.MOST_PEERS = guests + 1  # a full room has no place for the frame loop
    async with Server(folder, Limits(), shared=True).listening("127.0.0.1", 0) as (_, port):
        sender.send(port)
        await asyncio.Future()


def frames_of(number, seconds):
    """A guest's body, and the move of the crate that they swing before them."""
    from worldbridge.base.maths import from_yaw_pitch
    from worldbridge.base.pose import Pose
    from worldbridge.base.tracking import FINGER_ANGLES, TrackedHand, Tracking
    from worldbridge.scene_sync.owf.live_frames import body_of
    from worldbridge.scene_sync.owf.shared.frames import Row
    from worldbridge.scene_sync.source.moves import MoveState

    (x, z), angle = place_of(number), 2 * seconds + number
    sin, cos = 0.3 * math.sin(angle), 0.3 * math.cos(angle)
    crate = Pose((x + sin, 1.2 + cos, z + 0.6), from_yaw_pitch(angle, 0))
    hand = TrackedHand(crate, (0.5,) * FINGER_ANGLES, crate, 0.0)
    eyes = Pose((x + sin / 2, 1.6, z), from_yaw_pitch(math.pi + sin, 0))
    row = Row(
        number, MoveState.HELD, crate.position, crate.rotation, (2 * cos, -2 * sin, 0), (0, 2, 0)
    )
    return body_of(Tracking(eyes, 0.0, 1.6, right=hand), seconds), row


async def carry(http, address, number):
    from msgspec import msgpack

    from worldbridge.scene_sync.owf import messages
    from worldbridge.scene_sync.owf.shared.frames import Requests, Take

    async def read():
        async for _ in socket:
            pass

    async with http.ws_connect(f"{address}/session") as socket, asyncio.TaskGroup() as group:
        hello = messages.Hello(messages.PROTOCOL, f"Guest {number}", "gen", live=1, shared=1)
        await socket.send_str(hello.encode())
        group.create_task(read())
        began = time.monotonic()
        await socket.send_bytes(msgpack.encode(Requests((Take(frames_of(number, 0)[1], 1),))))
        for step in itertools.count(number / 16):  # so that they do not all send at once
            await asyncio.sleep(began + step / RATE - time.monotonic())
            body, row = frames_of(number, step / RATE)
            await socket.send_bytes(msgpack.encode(body))
            await socket.send_bytes(msgpack.encode(Requests(moves=(row,))))


async def visit(address, guests):
    import aiohttp

    async with aiohttp.ClientSession() as http:
        await asyncio.gather(*(carry(http, address, number) for number in range(guests)))


def _run(function, *arguments):
    asyncio.run(function(*arguments))


@contextmanager
def beside(function, *arguments):
    """Runs a coroutine function in a process of its own."""
    process = multiprocessing.get_context("spawn").Process(
        target=_run, args=(function, *arguments), daemon=True
    )
    process.start()
    try:
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.join()


def measure(address, server, options):
    with running_loop(options.eye, shadows=True) as (app, loop, _):
        load(app, loop, address)
        scene, simulation = app.world.scene, app.world.simulation
        *others, own = (scene.find(f"crate {number}") for number in range(options.guests + 1))
        alone = time_frames(app, loop, options.seconds)

        def all_carried():
            lifted = all(scene.position(slot)[1] > 0.8 for slot in others)
            figures = (
                sum(bool(scene.shown[slot]) for slot in scene.poses.blocks) if scene.poses else 0
            )
            return lifted and figures >= options.guests

        with beside(visit, address, options.guests):
            deadline = time.monotonic() + _PATIENCE
            while not all_carried() and time.monotonic() < deadline:
                loop.turn()
            simulation.grab(own)
            time_frames(app, loop, 2.0)  # the figures' shaders load
            began, used = time.monotonic(), sum(server.cpu_times()[:2])
            together = time_frames(app, loop, options.seconds)
            share = (sum(server.cpu_times()[:2]) - used) / (time.monotonic() - began)
            if not (all_carried() and simulation.holds.by_holder):
                raise SystemExit("the guests did not all appear with their crates")
            if options.picture:
                from worldbridge.xr.offscreen import save

                save(loop.displays.last_picture.read(), options.picture)
        return {
            "cpu_p99_ms": together["cpu_p99_ms"],
            "server_core_share": share,
            "alone": alone,
            f"with {options.guests} guests": together,
            "gpu": loop.displays.graphics.context().description,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guests", type=int, default=16)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--seconds", type=float, default=10.0, help="how long to time each case")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save the last frame")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "manifest.json").write_text(json.dumps(world(options.guests)))
        with beside(serve, Path(folder), options.guests, sender) as server:
            sender.close()  # so that the server's death ends the wait
            address = f"ws://127.0.0.1:{receiver.recv()}"
            found = rounded(measure(address, server, options))
    print(json.dumps(found) if options.json else "\n".join(f"{k}: {v}" for k, v in found.items()))


if __name__ == "__main__":
    main()
