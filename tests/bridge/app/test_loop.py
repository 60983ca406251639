import psutil

from tests.support.daemon import box, eventually, model, write_ball, write_world
from worldbridge.app import memory
from worldbridge.app.application import App
from worldbridge.app.display_options import DisplayOptions
from worldbridge.app.loop import Loop
from worldbridge.app.open_options import OpenOptions
from worldbridge.control.server import Control
from worldbridge.settings import change_setting


def test_leaving_takes_a_full_collection_only_if_something_holds_the_world(tmp_path, monkeypatch):
    sweeps, asset_processes = [], set()
    monkeypatch.setattr(memory, "sweep", lambda thoroughly: sweeps.append(thoroughly))
    write_ball(tmp_path / "a.world/assets/ball.glb")
    address = write_world(tmp_path / "a.world", [box(1), model(2, "ball.glb")])
    settings, held = change_setting("discovery.browse", False), []
    with (
        Control() as control,
        App(control, settings, OpenOptions(), None, daemon=True) as app,
        Loop(app, DisplayOptions(headset=False), daemon=True) as loop,
    ):
        for hold in (False, True):
            app.join(address)
            eventually(lambda: loop.turn() or app.world.scene.assets.loaded, pause=0)
            asset_processes.add(app.world.assets._process.child.pid)
            held += [app.world] * hold
            app.leave()
            eventually(lambda: loop.turn() or app.world.request is None, pause=0)
    assert sweeps == [False, True]
    (pid,) = asset_processes  # one served both visits, and ended with the application
    assert not psutil.pid_exists(pid)
