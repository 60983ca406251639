"""A source of worlds: `ring://12` is a ring of twelve bobbing spheres.

Run this file to try it. To see it, put this folder on PYTHONPATH and:

    worldbridge settings sources.ring ring_source:ring
    worldbridge ring://12
"""

import asyncio
import math
import time

from worldbridge.api import Entity, Session, Shape, WorldbridgeError, WorldInfo, open_world


async def ring(session: Session) -> None:
    count = session.request.address.removeprefix("ring://")
    if not count.isdecimal():
        raise WorldbridgeError(f"{count} is not a number of spheres")
    session.publisher.describe(WorldInfo(name=f"Ring of {count}"))
    while not session.leaving.is_set():
        session.publisher.replace(sphere(key, int(count)) for key in range(int(count)))
        await asyncio.sleep(1 / 30)


def sphere(key: int, count: int) -> Entity:
    angle = math.tau * key / count
    height = 1.5 + 0.5 * math.sin(time.monotonic() + 2 * angle)
    return Entity(
        key=key,
        id=key,
        name=f"sphere {key}",
        kind="sphere",
        position=(3 * math.cos(angle), height, 3 * math.sin(angle)),
        geometry=Shape("sphere"),
        colour=(key / count, 0.4, 1 - key / count, 1.0),
    )


# The source's own process imports this file, so what runs here must be guarded.
if __name__ == "__main__":
    with open_world("ring://12", source=ring) as visit:
        before = visit.entities()
        visit.run(1.0, real_time=True)
        moved = sum(old != new for old, new in zip(before, visit.entities(), strict=True))
        print(f"{visit.name}: {moved} spheres moved")
