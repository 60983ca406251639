"""What scripts' copy of the entities costs while a server floods a large world with edits."""

import argparse
import asyncio
import time

import psutil

from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.overte.scripting.host import RATE
from worldbridge.scene_sync.overte.translate import TranslationContext
from worldbridge.scene_sync.overte.world_sync import WorldSync
from worldbridge.scene_sync.source.session import Request, Session

SCRIPT = """({preload(id) {
    Script.update.connect(() => Entities.getEntityProperties(id, "position"));
}})"""


def cpu_seconds():
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


async def measure(script, entities, edits, seconds):
    """The CPU seconds to take in the entities, and the share of a core for the edits."""
    session = Session(Request(address="hifi://here", lockstep=True))
    context = TranslationContext("atp:/", "hifi://here", session.warn)
    async with WorldSync(session, "world", Origin(), context) as world:

        def move(number, height):
            place = {"position": (number * 1.01, height, 0.37), "name": f"box {number}"}
            world.store.merge((number + 2).to_bytes(16), "Box", place, 0.0)

        async def step(to):
            world.publish(to)
            await world.scripts.advance(to)

        world.store.merge(b"s" * 16, "Box", {"script": script}, 0.0)
        await step(0.0)
        began = cpu_seconds()
        for number in range(entities):
            move(number, 0.0)
        await step(1 / RATE)
        loaded = cpu_seconds()
        for tick in range(2, 2 + seconds * RATE):
            for number in range(tick * edits // RATE, (tick + 1) * edits // RATE):
                move(number % entities, tick / 7)
            await step(tick / RATE)
        return loaded - began, (cpu_seconds() - loaded) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=10_000)
    parser.add_argument("--edits", type=int, default=5000, help="in each second")
    parser.add_argument("--seconds", type=int, default=5)
    given = parser.parse_args()
    for label, script in (("no script", ""), ("one script", SCRIPT)):
        load, share = asyncio.run(measure(script, given.entities, given.edits, given.seconds))
        print(f"{label}: {load:.2f} s to load, then {share:.1%} of a core")


if __name__ == "__main__":
    main()
