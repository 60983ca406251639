"""Times the drawing of a world from its start, in stereo, without bloom and with it.

.venv/bin/python benchmarks/bloom.py [ADDRESS] [--eye 2064x2208] [--frames 30]
"""

import argparse
import math
import statistics
import time

from msgspec.structs import replace

from worldbridge.app.open_options import OpenOptions
from worldbridge.app.world import World
from worldbridge.scene_sync.components.environment import Bloom
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.settings import Settings
from worldbridge.xr.offscreen import flat_view, settled_pixels
from worldbridge.xr.render.gl.context import OffscreenContext
from worldbridge.xr.render.renderer import Renderer


def time_frames(world: World, renderer: Renderer, eye: str, frames: int) -> str:
    from OpenGL import GL  # only once the renderer has turned its error checking off

    width, height = map(int, eye.split("x"))
    view = flat_view(world.simulation.eyes, width, height, math.radians(98), stereo=True)
    layers = [Layer(world.scene, FrameState())]
    settled_pixels(renderer, layers, view)
    submitted, finished = [], []
    for _ in range(frames):
        began, worked = time.perf_counter(), time.thread_time()
        renderer.draw(layers, view)
        submitted.append(time.thread_time() - worked)
        GL.glFinish()
        finished.append(time.perf_counter() - began)
    cpu, whole = (1000 * statistics.median(times) for times in (submitted, finished))
    return f"{whole:.2f} ms a frame, and {cpu:.2f} ms of CPU time to submit it"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", nargs="?", default="demo")
    parser.add_argument("--eye", default="2064x2208", metavar="WxH")
    parser.add_argument("--frames", type=int, default=30)
    options, settings = parser.parse_args(), Settings()
    request = OpenOptions().request(options.address, settings)
    with OffscreenContext(), World(request, settings) as world:
        world.settle()
        renderer = Renderer(settings.render)
        for name, bloom in (("without", Bloom()), ("with", Bloom(0.5))):
            world.scene.environment = replace(world.scene.environment, bloom=bloom)
            print(f"{name} bloom: {time_frames(world, renderer, options.eye, options.frames)}")


if __name__ == "__main__":
    main()
