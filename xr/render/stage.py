"""All that the renderer holds for one scene. It goes as one when the visitor leaves."""

import math
import time

from worldbridge.scene_sync.scene import Scene
from worldbridge.xr.render.atmosphere import Atmosphere
from worldbridge.xr.render.blended import Blended
from worldbridge.xr.render.courier import Courier
from worldbridge.xr.render.culling import Culling
from worldbridge.xr.render.decals import Decals
from worldbridge.xr.render.instances import Instances
from worldbridge.xr.render.library import Library
from worldbridge.xr.render.lights import Lights
from worldbridge.xr.render.particles import Particles
from worldbridge.xr.render.programs import Programs
from worldbridge.xr.render.textures import Textures
from worldbridge.xr.settings import Preset, RenderSettings

_MOST_FRAMES_UNSHOWN = 4
_BARELY = 1 / 3
"""Of the time for uploads."""


class Stage:
    def __init__(
        self,
        scene: Scene,
        programs: Programs,
        courier: Courier,
        settings: RenderSettings,
        preset: Preset,
    ) -> None:
        self.scene = scene
        textures = Textures(settings.texture_megabytes, preset.largest_texture, preset.anisotropy)
        self.library = library = Library(courier, textures)
        self.instances = Instances(scene, library, programs.scatter)
        self.culling = Culling(library, programs.culling)
        self.blended = Blended(scene, library, self.instances)
        self.lights = Lights(scene, programs.cluster)
        self.atmosphere = Atmosphere(scene, library, programs.sky_light)
        self.particles = Particles(scene, library)
        self.decals = Decals(library)
        self._frames_unshown = 0

    def synchronise(self, budget: float = math.inf, seconds: float = math.inf) -> None:
        """Sends the scene's changes, with at most so many bytes of meshes and textures.

        Showing new models costs about as much as a frame's uploads, however few they are. So
        when uploads fill the frames, every few frames one shows them, and sends nothing.
        """
        began = time.perf_counter()
        at_hand = self.instances.request()
        if self._frames_unshown < _MOST_FRAMES_UNSHOWN or not self.instances.can_show:
            self.library.upload(budget, seconds)
        self._frames_unshown += seconds > 0
        if at_hand or time.perf_counter() - began < seconds * _BARELY:
            self.instances.show()
            self._frames_unshown = 0
        self.instances.update()

    def close(self) -> None:
        parts = self.instances, self.culling, self.blended, self.lights, self.atmosphere
        for part in (*parts, self.particles, self.decals, self.library):
            part.close()
