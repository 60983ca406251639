"""Memory after each of ten visits to the town. It should stay where it was after the first."""

import argparse
import json
import time

import psutil

from frames.ours import load, megabytes, running_loop
from frames.timing import eye_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=10)
    parser.add_argument("--entities", type=int, default=5000)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    options = parser.parse_args()
    visits = []
    with running_loop(options.eye, shadows=True) as (app, loop, folder):
        for _ in range(options.visits):
            load(app, loop, f"bench://town/{options.entities}{folder}")
            visit = {
                "in_world_mb": round(megabytes()),
                "gpu_in_world_mb": loop.displays.graphics.renderer().memory >> 20,
            }
            app.leave()
            end = time.monotonic() + 1.5
            while app.world.request or time.monotonic() < end:
                loop.turn()
            visit |= {
                "after_mb": round(megabytes()),
                "gpu_after_mb": loop.displays.graphics.renderer().memory >> 20,
            }
            visits.append(visit | {"descriptors": psutil.Process().num_fds()})
    print(json.dumps({key: [visit[key] for visit in visits] for key in visits[0]}))


if __name__ == "__main__":
    main()
