"""Has Worldbridge store one of everything that it keeps for a user, through its own commands."""

import json
import os
import shutil
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.scene_sync.overte.domain.network import Loopback
from tests.scene_sync.overte.domain.server import Domain
from tests.scene_sync.overte.worlds import boxes
from tests.support.daemon import Daemon, keep_files_in, model, run, write_ball, write_world

SITE = "http://127.0.0.1:18096"
SETTINGS = {"link.name": "Zoë", "visitor.turning": "smooth", "limits.entities": "5000"}


class Site(SimpleHTTPRequestHandler):
    """A folder of files, and a directory that lets anyone sign in."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": "t", "account_name": "Member"}).encode())

    do_PUT = do_POST


def succeed(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr


def store(release, work):
    keep_files_in(release / "home")
    write_ball(work / "site/assets/ball.glb")
    write_world(work / "site", [model(1, "ball.glb")], name="Ball")
    site = ThreadingHTTPServer(("127.0.0.1", 18096), partial(Site, directory=work / "site"))
    threading.Thread(target=site.serve_forever, daemon=True).start()

    network = Loopback()
    domain = Domain(network, boxes(3))
    with network:
        succeed("inspect", domain.url, "--record", release / "visit.rec")
    for key, value in SETTINGS.items():
        succeed("settings", key, value)
    succeed("inspect", f"{SITE}/manifest.json")
    succeed("login", "member", "--directory", SITE, input="password\n")
    succeed("bookmark", "add", "Café", "hifi://cafe/1,2,3", "--map-url", "http://a.invalid/=/")
    with Daemon(work / "log", f"{SITE}/manifest.json", "--no-headset") as daemon:
        daemon.live_world()
        succeed("bookmark", "add", "here")
        succeed("stop")
    for lock in list(release.rglob("*.lock")):
        lock.unlink()
    for entry in Path(os.environ["XDG_CACHE_HOME"]).glob("**/*"):
        if entry.is_dir() and entry.name in ("kernels", "mesa_shader_cache", "fontconfig"):
            shutil.rmtree(entry)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        store(Path(sys.argv[1]).resolve(), Path(work))
