"""All that the renderer holds for one scene. It goes as one when the visitor leaves."""

import math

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

    def synchronise(self, budget: float = math.inf, seconds: float = math.inf) -> None:
        """Sends the scene's changes, with at most so many bytes of meshes and textures."""
        self.instances.request()
        self.library.upload(budget, seconds)
        self.instances.update()

    def close(self) -> None:
        parts = self.instances, self.culling, self.blended, self.lights, self.atmosphere
        for part in (*parts, self.particles, self.decals, self.library):
            part.close()
