"""Runs the daemon under a stream of edits, while all that it depends on dies and freezes.

It goes to and fro between a shared room with guests and the test domain with scripts, and in each
stay every part is killed once and frozen once. After each fault:

- the headset must get frames, and the scene must come to equal the author's, with models, what
  scripts have made, and what guests have moved;
- the right people must be there, and their avatars fetched;
- the world's sound and each voice must come out of the sound server;
- the others must see and hear the visitor, and in the room see what the visitor holds.

The exit status is 1 if not, or if memory, descriptors, threads or processes grow.
"""

import argparse
import itertools
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from soak_parts.run import Run

from tests.support.daemon import enter_rig, keep_files_in
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import client

MOST_GROWTH = {
    "daemon_mb": 20,
    "descriptors": 4,
    "threads": 2,
    "children_mb": 40,
    "children_descriptors": 8,
    "processes": 1,
    "server_mb": 20,
    "server_descriptors": 4,
}


def schedule(places, chance):
    """Yields the number of a stay, its place, an action and a victim, without end."""
    for stay, place in enumerate(itertools.cycle(places)):
        faults = [*itertools.product(("kill", "freeze"), place.victims + place.own_victims)]
        chance.shuffle(faults)
        yield from ((stay, place, *fault) for fault in faults)


def soak(folder, options):
    chance = random.Random(options.seed)
    recoveries, failures, inflicted = [], [], Counter()
    samples = defaultdict(lambda: defaultdict(list))
    with Run(folder, chance, options.patience) as run:
        faults = itertools.islice(schedule((run.room, run.domain), chance), options.faults)
        began, frames = time.monotonic(), None
        try:
            for number, (stay, place, action, victim) in enumerate(faults, 1):
                if place is not run.place:
                    doing = f"{place.name}: arrive"
                    run.go_to(place)
                doing = f"{place.name}: {action} {victim}"
                run.inflict(action, victim)
                recoveries.append(run.converge())
                inflicted[doing] += 1
                due = began + 60 * options.minutes * number / options.faults
                run.edit_for(due - time.monotonic())
                samples[place.name][stay].append(sample := run.measure())
                figures = " ".join(f"{name} {value:.0f}" for name, value in sample.items())
                print(number, doing, f"{recoveries[-1]:.1f} s;", figures, file=sys.stderr)
            frames = client.status().frames
        except (TimeoutError, WorldbridgeError) as error:
            failures.append(f"{doing}: {error}")
        failures += run.complaints()
    trends = {name: trends_of([*stays.values()]) for name, stays in samples.items()}
    for place, figures in trends.items():
        for name, (early, late) in figures.items():
            if late > early + MOST_GROWTH[name]:
                failures.append(f"{place}: {name} grew")
    return {
        "minutes": round((time.monotonic() - began) / 60, 1),
        "faults": dict(inflicted),
        "converged": len(recoveries),
        "edits": run.edits,
        "frames": frames,
        "median_recovery_s": round(statistics.median(recoveries or [0]), 2),
        "longest_recovery_s": round(max(recoveries, default=0), 2),
        "early_and_late": trends,
        "log_lines": len(run.visitor.daemon.log.splitlines()),
        "failures": failures,
    }


def trends_of(stays):
    """Medians over the second stay in a place, when all has been used once, and over the last."""
    if len(stays) < 3:
        return {}
    return {
        name: [round(statistics.median(s[name] for s in stay), 1) for stay in (stays[1], stays[-1])]
        for name in stays[0][0]
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--minutes", type=float, default=20, help="or longer, if the faults need it"
    )
    parser.add_argument("--faults", type=int, default=180, help="30 are a stay in each place")
    parser.add_argument("--patience", type=float, default=90, help="the seconds for a recovery")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    enter_rig()
    folder = Path(tempfile.mkdtemp(prefix="worldbridge-soak-"))
    keep_files_in(folder)
    result = soak(folder, options)
    lines = (f"{name}: {value}" for name, value in result.items())
    print(json.dumps(result) if options.json else "\n".join(lines))
    if result["failures"]:
        sys.exit(f"The logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
