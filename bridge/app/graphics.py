"""The GL context and the renderer, made when something first needs them."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from worldbridge.app import memory
from worldbridge.app.world import World
from worldbridge.core.simulation import Simulation
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.settings import Settings
from worldbridge.xr.desktop.window import WindowContext
from worldbridge.xr.desktop.window_system import has_desktop
from worldbridge.xr.gpus import use_gpu
from worldbridge.xr.offscreen import flat_view, save, settled_pixels
from worldbridge.xr.render.gl.context import DisplayError, GlContext, OffscreenContext
from worldbridge.xr.render.renderer import Renderer
from worldbridge.xr.render.warmup import warm_up_shaders


class Graphics:
    def __init__(
        self, settings: Settings, without_server: Callable[[], NoReturn] | None = None
    ) -> None:
        """`without_server` ends the process if the X server goes."""
        self.settings, self._without_server = settings, without_server
        self._gpu = use_gpu(settings.display.gpu)
        self._context: GlContext | None = None
        self._renderer: Renderer | None = None

    @property
    def has_window(self) -> bool:
        return isinstance(self._context, WindowContext)

    def window(self) -> WindowContext:
        if not has_desktop():
            raise DisplayError(
                "there is no desktop for the mirror: neither DISPLAY nor WAYLAND_DISPLAY is set"
            )
        display = self.settings.display
        self._context = window = WindowContext(display.window, egl=display.binding == "egl")
        if self._without_server:
            window.on_server_loss(self._without_server)
        return window

    def context(self) -> GlContext:
        """On a desktop it is a hidden window's context, since not every runtime takes EGL."""
        if self._context is None and self.settings.display.binding != "egl":
            with suppress(DisplayError):
                self.window()
        self._context = self._context or OffscreenContext(gpu=self._gpu)
        return self._context

    def renderer(self) -> Renderer:
        if self._renderer and self._renderer.settings != self.settings.render:
            self._renderer.close()
            self._renderer = None
        if self._renderer is None:
            self.context()
            self._renderer = Renderer(self.settings.render)
            _warm_up(self._renderer)
        return self._renderer

    def keep_only(self, scene: Scene) -> None:
        if self._renderer:
            self._renderer.keep_only(scene)

    def screenshot(
        self,
        world: World,
        shown: FrameState,
        path: Path,
        size: tuple[int, int] | None,
        *,
        stereo: bool,
    ) -> None:
        display = self.settings.display
        fov = math.radians(display.fov_degrees)
        view = flat_view(world.simulation.eyes, *(size or display.window), fov, stereo=stereo)
        still = FrameState(time=shown.time, decals=shown.decals)
        save(settled_pixels(self.renderer(), [Layer(world.scene, still)], view), path)

    def close(self) -> None:
        if self._context:
            self._context.close()


def _warm_up(renderer: Renderer) -> None:
    """Compiles the kernels and shaders now, so that no frame waits for them."""
    Simulation(Scene()).warm_up()
    warm_up_shaders(renderer, fully=not renderer.in_software)
    memory.freeze()
