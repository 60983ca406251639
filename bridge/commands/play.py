import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from worldbridge.commands.options import (
    Address,
    MapUrl,
    NoScripts,
    Offline,
    Record,
    Units,
    Up,
    open_options,
)
from worldbridge.settings import load_settings
from worldbridge.startup.compiler import compile_if_watched
from worldbridge.system.terminal import print_json

Script = Annotated[
    Path, typer.Option(metavar="FILE", help="JSON lines of steps, or - for standard input.")
]
SoundFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save what the visitor hears, as a WAV file.")
]


def command(
    address: Address,
    script: Script,
    map_url: MapUrl = None,
    offline: Offline = False,
    no_scripts: NoScripts = False,
    record: Record = None,
    units: Units = None,
    up: Up = None,
    sound: SoundFile = None,
) -> None:
    """Send a scripted visitor through a world, and print what happens as JSON lines.

    Each line of the script has a time "t" in seconds, and at most one of "move": [x, y, z],
    "walk": [x, y, z], "click": NAME, "strike": NAME, "grab": NAME, "release": true,
    "give": ITEM and "say": TEXT.
    """
    from worldbridge.app.lockstep import keep_up, start_scripts
    from worldbridge.app.sound import silence_in
    from worldbridge.app.world import World
    from worldbridge.core.playback import ScriptError, perform, read_script
    from worldbridge.scene_sync.graph.frame import FrameState

    try:
        data = sys.stdin.buffer.read() if str(script) == "-" else script.read_bytes()
    except OSError as error:
        raise ScriptError(f"cannot read the script {script}: {error.strerror}") from None
    steps, settings = read_script(data, str(script)), load_settings()
    how = open_options(map_url, offline, record, units, up, no_scripts)
    request = how.request(address, settings, lockstep=True)
    compile_if_watched()
    with World(request, settings) as world, ExitStack() as stack:

        def load_what_is_needed() -> None:
            # World time stands still meanwhile, so a slow disk changes no result.
            keep_up(world)
            if any(ref.kind != "words" for ref in world.scene.assets.changed):
                world.settle()

        def listen(state: FrameState) -> None:
            if recording:
                world.zones.update(world.simulation.eyes.position)
                audible = state.audible or silence_in(world)
                for warning in recording.add(audible, state.time, world.scene.assets):
                    world.warn(warning)

        world.streamer.load_sounds()  # a soundtrack moves things, even if nobody hears it
        world.settle()
        world.simulation.spawn()
        start_scripts(world)
        recording = None
        if sound:
            from worldbridge.xr.audio.recording import Recording

            recording = stack.enter_context(Recording(sound, settings.sound))
        for event in perform(world.simulation, steps, load_what_is_needed, listen):
            print_json(event)
        if world.scripts.active:
            world.sync()  # for the last tick's warnings
