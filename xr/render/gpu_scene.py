"""All that the renderer holds for one scene. It goes as one when the visitor leaves."""

import math
import time

from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.staging import StagingRing
from worldbridge.xr.render.instances import Instances
from worldbridge.xr.render.passes.atmosphere import Atmosphere
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.passes.decals import Decals
from worldbridge.xr.render.passes.lights import Lights
from worldbridge.xr.render.passes.particles import Particles
from worldbridge.xr.render.passes.transparent import Blended
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.textures import Textures
from worldbridge.xr.settings import Preset, RenderSettings

_MOST_FRAMES_UNSHOWN = 4
_BARELY = 1 / 3
"""Of the time for uploads."""


class GpuScene:
    def __init__(
        self,
        scene: Scene,
        programs: Programs,
        staging: StagingRing,
        settings: RenderSettings,
        preset: Preset,
    ) -> None:
        self.scene = scene
        textures = Textures(settings.texture_megabytes, preset.largest_texture, preset.anisotropy)
        self.gpu_assets = gpu_assets = GpuAssets(staging, textures)
        self.instances = Instances(scene, gpu_assets, programs.scatter)
        self.culling = Culling(gpu_assets, programs.culling)
        self.blended = Blended(scene, gpu_assets, self.instances)
        self.lights = Lights(scene, programs.cluster)
        self.atmosphere = Atmosphere(scene, gpu_assets, programs.sky_light)
        self.particles = Particles(scene, gpu_assets)
        self.decals = Decals(gpu_assets)
        self._frames_unshown = 0

    def synchronise(self, budget: float = math.inf, seconds: float = math.inf) -> None:
        """Sends the scene's changes, with at most so many bytes of meshes and textures.

        Showing new models costs as much for one as for ten. So while uploads fill the frames,
        only every few frames does it.
        """
        began = time.perf_counter()
        if self.instances.request() or self._frames_unshown >= _MOST_FRAMES_UNSHOWN:
            self._show()
        self.gpu_assets.upload(budget, seconds - (time.perf_counter() - began))
        self._frames_unshown += seconds > 0
        if time.perf_counter() - began < seconds * _BARELY:
            self._show()
        self.instances.update()

    def close(self) -> None:
        parts = self.instances, self.culling, self.blended, self.lights, self.atmosphere
        for part in (*parts, self.particles, self.decals, self.gpu_assets):
            part.close()

    def _show(self) -> None:
        self.instances.show()
        self._frames_unshown = 0
