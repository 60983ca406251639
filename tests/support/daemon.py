"""A real daemon to try things on, and small worlds to send it to."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from worldbridge.control import client, messages

PROGRAM = [sys.executable, "-P", "-m", "worldbridge"]


def run(*arguments, **options):
    """Runs one command to its end."""
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def enter_rig():
    """Starts this script again inside the XR rig, with small eyes, unless it is there already."""
    if "XR_RIG" not in os.environ:
        rig = Path(__file__).parents[1] / "rig/with-monado"
        os.environ.setdefault("XRT_COMPOSITOR_SCALE_PERCENTAGE", "20")
        os.execv(rig, [rig, sys.executable, *sys.argv])


def keep_files_in(folder):
    """Away from the user's own settings, cache and bookmarks."""
    for name in ("CACHE", "CONFIG", "DATA", "STATE"):
        os.environ[f"XDG_{name}_HOME"] = str(folder / name.lower())


def eventually(probe, seconds=60.0, pause=0.05):
    """The first true thing that the probe returns."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(client.NotRunning):
            if found := probe():
                return found
        time.sleep(pause)
    raise TimeoutError(f"{probe} stayed false for {seconds:g} s")


def box(number, position=(0, 0, 0), size=(1, 1, 1), **more):
    return {
        "id": number,
        "name": f"box {number}",
        "transform": {"position": list(position)},
        "shape": {"Cuboid": dict(zip("xyz", size, strict=True))},
        **more,
    }


def model(number, path, position=(0, 0, 0)):
    return {
        "id": number,
        "name": f"model {number}",
        "transform": {"position": list(position)},
        "mesh_asset": {"path": path},
    }


def write_world(folder, entities, name="Test", **more):
    """Saves a `.world` folder the way an editor does, and returns its address."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = {"version": 3, "meta": {"name": name}, "entities": entities, **more}
    (folder / "draft").write_text(json.dumps(manifest))
    (folder / "draft").replace(folder / "manifest.json")
    return str(folder)


def write_ball(path, subdivisions=1, radius=0.5):
    """Saves a model, and returns how many triangles it has."""
    import trimesh

    path.parent.mkdir(parents=True, exist_ok=True)
    ball = trimesh.creation.icosphere(subdivisions, radius)
    ball.export(path)
    return len(ball.faces)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Daemon:
    """`worldbridge daemon`, from when its frame loop runs."""

    def __init__(self, log: Path, *arguments, program=PROGRAM, **options):
        self._log = log
        with log.open("w") as file:
            command = [*program, "daemon", *map(str, arguments)]
            self.process = psutil.Popen(command, stdout=file, stderr=file, **options)
        try:
            eventually(self._is_up, seconds=180)
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return self._log.read_text()

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def running(self, target):
        """Its descendants that run the module of this name, such as `scene_sync.source.process`."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                if f"worldbridge.{target}:main" in process.cmdline():
                    found.append(process)
        return found

    def live_world(self):
        return eventually(lambda: next((w for w in client.status().worlds if w.state == "live"), 0))

    def entities(self):
        return {entity["name"]: entity for entity in client.ask(messages.Inspect())["entities"]}

    def close(self):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log
        return client.ask(messages.Inspect(), timeout=180)
