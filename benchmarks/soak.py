"""Runs the daemon under a stream of edits, while its runtime, server and children die and freeze.

    .venv/bin/python benchmarks/soak.py [--minutes 20] [--faults 200] [--seed 1] [--json]

After each fault the daemon's own scene must come to equal the author's file, models included, and
the headset must be getting frames. The exit status is 1 if not, or if memory or descriptors grow.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.rig import remote
from tests.support.daemon import (
    PROGRAM,
    Daemon,
    box,
    enter_rig,
    keep_files_in,
    model,
    write_ball,
    write_world,
)
from worldbridge.base.errors import WorldbridgeError
from worldbridge.control import client
from worldbridge.settings import change_setting

PORT = 4800
BOXES, MODELS = 200, 4
EDIT_SECONDS = 0.25
PATIENCE = 90.0
MOST_GROWTH_MB, MOST_GROWTH_DESCRIPTORS = 20, 4
CHILDREN = {
    "source": "scene_sync.source.process",
    "assets": "cache.pipeline.service",
    "worker": "cache.pipeline.worker",
    "browser": "scene_sync.owf.mdns",
}
FAULTS = [
    (action, name) for action in ("kill", "freeze") for name in ("monado", "server", *CHILDREN)
]


class Author:
    """Keeps editing a world, and knows what a visitor ought to see."""

    def __init__(self, folder, chance):
        self.folder, self._chance = folder, chance
        self.edits = self._serial = 0
        self._boxes, self._models = {}, {}
        for _ in range(BOXES):
            self._add_box()
        for number in range(MODELS):
            self.remodel(number)
        self.edit()

    def edit(self):
        for number in self._chance.sample(sorted(self._boxes), BOXES // 10):
            self._boxes[number] = self._somewhere()
        del self._boxes[self._chance.choice(sorted(self._boxes))]
        self._add_box()
        entities = [box(number, place, (0.3,) * 3) for number, place in self._boxes.items()]
        entities += [model(n, path, place) for n, (path, place, _) in self._models.items()]
        write_world(self.folder, entities, name="Soak")
        self.edits += 1

    def remodel(self, number):
        """A model that no cache has seen, and with another count of triangles than the last."""
        self._serial += 1
        path, before = f"ball {self._serial}.glb", self._models.get(number, (0, 0, 0))[2]
        detail = self._chance.choice([level for level in (1, 2, 3) if 20 * 4**level != before])
        triangles = write_ball(self.folder / "assets" / path, detail, 0.5 + self._serial / 1e4)
        self._models[number] = path, self._somewhere(), triangles

    def expected(self):
        boxes = {f"box {number}": (place, 12) for number, place in self._boxes.items()}
        return boxes | {
            f"model {n}": (place, count) for n, (_, place, count) in self._models.items()
        }

    def _add_box(self):
        self._serial += 1
        self._boxes[MODELS + self._serial] = self._somewhere()

    def _somewhere(self):
        """In quarter metres, which every format holds exactly."""
        return [self._chance.randrange(-32, 32) / 4 for _ in range(3)]


class Soak:
    def __init__(self, folder, seed):
        self._chance = random.Random(seed)
        self.author = Author(folder / "soak.world", self._chance)
        self._server_log = (folder / "server.log").open("w")
        self._start_server()
        change_setting("link.frozen_after", 2.0)  # so that some freezes outlast its patience
        change_setting("link.longest_retry", 1.0)
        change_setting("cache.megabytes", 64)
        self.daemon = Daemon(folder / "daemon.log", f"ws://127.0.0.1:{PORT}")

    def edit_for(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.author.edit()
            time.sleep(EDIT_SECONDS)

    def inflict(self, action, name):
        """Returns once the fault is over. The daemon's own children are for it to replace."""
        seconds = self._chance.uniform(0.3, 3.0) if action == "freeze" else 0.5
        self.author.remodel(self._chance.randrange(MODELS))
        self.author.edit()
        time.sleep(self._chance.uniform(0, 0.5))
        if name == "monado":
            remote.service(action)
            self.edit_for(seconds)
            client.status()
            remote.service("start" if action == "kill" else "thaw")
            return
        victim = self._server if name == "server" else self._child(CHILDREN[name])
        victim.kill() if action == "kill" else victim.suspend()
        self.edit_for(seconds)
        if action == "freeze":
            with suppress(psutil.NoSuchProcess):  # the daemon may have replaced it already
                victim.resume()
        elif name == "server":
            victim.wait()
            self._start_server()

    def converge(self, patience=PATIENCE):
        """Returns the seconds that it took."""
        began, expected = time.monotonic(), self.author.expected()
        frames = client.status().frames
        while time.monotonic() - began < patience:
            status = client.status()
            states = status.headset, *(world.state for world in status.worlds)
            if states == ("running", "live") and status.frames > frames + 1:
                entities = self.daemon.entities().items()
                if {name: (e["position"], e["triangles"]) for name, e in entities} == expected:
                    return time.monotonic() - began
            time.sleep(0.1)
        raise TimeoutError(f"no convergence within {patience:g} s: {status}")

    def measure(self):
        sizes = []
        for process in self.daemon.family():
            with suppress(psutil.NoSuchProcess):
                sizes.append(process.memory_info().rss / 2**20)
        return {
            "daemon_mb": sizes[0],
            "children_mb": sum(sizes[1:]),
            "descriptors": self.daemon.process.num_fds(),
            "processes": len(sizes),
        }

    def close(self):
        self.daemon.close()
        self._server.kill()

    def _child(self, target):
        deadline = time.monotonic() + PATIENCE
        while not (found := self.daemon.running(target)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the daemon has no {target} process")
            self.author.remodel(self._chance.randrange(MODELS))
            self.edit_for(1.0)
        return self._chance.choice(found)

    def _start_server(self):
        command = [*PROGRAM, "serve", str(self.author.folder), "--port", str(PORT)]
        self._server = psutil.Popen(command, stdout=self._server_log, stderr=subprocess.STDOUT)


def soak(folder, minutes, count, seed):
    faults = (FAULTS * count)[:count]
    random.Random(seed).shuffle(faults)
    run, recoveries, samples, failures = Soak(folder, seed), [], [], []
    began = time.monotonic()
    try:
        run.converge(patience=300)
        began = time.monotonic()
        for number, fault in enumerate(faults, 1):
            run.inflict(*fault)
            recoveries.append(run.converge())
            run.edit_for(began + number * minutes * 60 / count - time.monotonic())
            samples.append(run.measure())
            figures = " ".join(f"{name} {value:.0f}" for name, value in samples[-1].items())
            print(number, *fault, f"{recoveries[-1]:.1f} s;", figures, file=sys.stderr)
        frames = client.status().frames
    except (TimeoutError, WorldbridgeError) as error:
        frames = None
        failures.append(f"{' '.join(faults[len(recoveries)])}: {error}")
    finally:
        run.close()
    if "Traceback" in run.daemon.log:
        failures.append("the daemon's log has a traceback")
    trends = trends_of(samples) if len(samples) >= 4 else {}
    for name, most in (("daemon_mb", MOST_GROWTH_MB), ("descriptors", MOST_GROWTH_DESCRIPTORS)):
        if trends and trends[name]["late"] > trends[name]["early"] + most:
            failures.append(f"{name} grew")
    return {
        "minutes": round((time.monotonic() - began) / 60, 1),
        "faults": dict(Counter(" ".join(fault) for fault in faults[: len(recoveries)])),
        "converged": len(recoveries),
        "edits": run.author.edits,
        "frames": frames,
        "median_recovery_s": round(statistics.median(recoveries or [0]), 2),
        "longest_recovery_s": round(max(recoveries, default=0), 2),
        **trends,
        "log_lines": len(run.daemon.log.splitlines()),
        "failures": failures,
    }


def trends_of(samples):
    """Medians over the second tenth of the run, when all has been used once, and over the last."""
    tenth = max(len(samples) // 10, 2)
    spans = {"early": samples[tenth : 2 * tenth], "late": samples[-tenth:]}
    return {
        name: {
            when: round(statistics.median(sample[name] for sample in span), 1)
            for when, span in spans.items()
        }
        for name in samples[0]
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    enter_rig()
    folder = Path(tempfile.mkdtemp(prefix="worldbridge-soak-"))
    keep_files_in(folder)
    result = soak(folder, options.minutes, options.faults, options.seed)
    lines = (f"{name}: {value}" for name, value in result.items())
    print(json.dumps(result) if options.json else "\n".join(lines))
    if result["failures"]:
        sys.exit(f"The logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
