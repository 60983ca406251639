"""What an Overte crowd costs a source, with every joint of every avatar changing 45 times a second.

Run it from the repository's root, as `python -m benchmarks.avatar_mixer`: the test domain's mixer
makes the packets. They are checked, decoded and packed for the world, but cross no socket.
"""

import argparse
import statistics
import time

from tests.scene_sync.overte.domain import avatar_wire
from tests.scene_sync.overte.test_avatars import Person, meeting, turns

FRAMES, JOINTS = 45, 69


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    count = parser.parse_args().people
    domain, mixer = meeting()
    bots = [mixer.add_bot(f"Bot {n}", (n, 1, 0), count=JOINTS) for n in range(count)]
    person = Person(domain).join()
    person.until(lambda: len(person.peers) == count)
    client, network, arrived = person.client, domain.network, []
    mixer.transmit = lambda datagram, _: arrived.append(datagram)
    frames, receipts, ticks = [], [], []

    def timed(call, *arguments):
        began = time.thread_time()
        call(*arguments)
        return (time.thread_time() - began) * 1000

    for frame in range(FRAMES):
        rotations = dict(enumerate(map(avatar_wire.pack_quaternion, turns(JOINTS, frame))))
        for bot in bots:
            bot.rotations, bot.translations = rotations, {2: (0, 100 + frame, 0)}
            bot.parts[avatar_wire.ROTATION] = rotations[0]
        arrived.clear()
        network.now += 1 / 45 + 1e-4
        mixer.tick()
        receipts.append(sum(timed(client.receive, d, mixer.address, network.now) for d in arrived))
        own = [timed(client.tick, network.now)]
        while client.tick_interval == 0:
            own.append(timed(client.tick, network.now))
        ticks.append(max(own))
        frames.append(receipts[-1] + sum(own) + timed(person.session.peer_poses.take))
    each = statistics.median(frames)
    print(f"{count} people: {each:.2f} ms of CPU a frame, or {each * 4.5:.0f}% of a core")
    print(f"of which receiving {len(arrived)} packets: {statistics.median(receipts):.2f} ms")
    print(f"and the longest tick: {statistics.median(ticks):.2f} ms")


if __name__ == "__main__":
    main()
