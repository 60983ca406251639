"""What the renderer holds for one scene: its instances, lights, sky, particles and decals.

Meshes and textures are not here. A scene only counts as a user of those in `GpuAssets`.
"""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldbridge.base.view import View
from worldbridge.scene_sync.components.environment import Bloom
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera, aim_cascades, aim_eyes
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.render.instances import Instances
from worldbridge.xr.render.passes.atmosphere import Atmosphere
from worldbridge.xr.render.passes.decals import Decals
from worldbridge.xr.render.passes.lights import Lights
from worldbridge.xr.render.passes.particles import Particles
from worldbridge.xr.render.passes.transparent import Transparent
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import FRAME, TONE_MAPS
from worldbridge.xr.settings import Preset

_MOST_FRAMES_UNSHOWN = 4
_LIGHT_UPLOAD = 1 / 3
"""Uploads that take less than this part of their time leave enough to show the new models."""


class GpuScene:
    """The shaders see one scene at a time, so call `bind` before anything else but `close`."""

    def __init__(
        self, scene: Scene, gpu_assets: GpuAssets, programs: Programs, preset: Preset, samples: int
    ) -> None:
        self._scene, self._gpu_assets, self._preset = scene, gpu_assets, preset
        self.instances = Instances(scene, gpu_assets, programs.scatter)
        self.transparent = Transparent(scene, gpu_assets, self.instances, programs.blended)
        self.lights = Lights(scene, programs.cluster)
        self.atmosphere = Atmosphere(scene, gpu_assets, programs.sky_light)
        self.particles = Particles(scene, gpu_assets, programs.particle)
        self.decals = Decals(gpu_assets, programs.decal)
        self._frames = np.zeros(1, FRAME)
        self._frame: Any = self._frames[0]
        self._frame["detail_pixels"], self._frame["samples"] = preset.detail_pixels, samples
        self._frames_unshown = 0
        self.bloom: Bloom | None = None
        """The bloom of the prepared frame, if it has any."""

    def bind(self) -> None:
        for part in (self.instances, self.lights, self.atmosphere, self.particles):
            part.bind()

    def synchronise(self, most_bytes: float, seconds: float, *, long: bool) -> None:
        """Sends the scene's changes, and runs the uploads of all scenes within these limits.

        Showing new models costs as much for one as for ten. So while uploads fill the frames,
        it is done only every few frames, unless those are `long`.
        """
        began = time.perf_counter()
        if self.instances.request() or self._frames_unshown >= _MOST_FRAMES_UNSHOWN:
            self._show()
        left = seconds - (time.perf_counter() - began)
        self._gpu_assets.upload(most_bytes, left, pausing=not long)
        self._frames_unshown += seconds > 0
        if long or time.perf_counter() - began < seconds * _LIGHT_UPLOAD:
            self._show()
        self.instances.update()

    def synchronise_overlay(self) -> None:
        """Sends the scene's changes. Its new models go to the front of the next frame's uploads."""
        self.instances.request(urgent=True)
        self.instances.show()
        self.instances.update()

    def prepare(self, state: FrameState, view: View, height: int, uniforms: StreamBuffer) -> Camera:
        """Fills the frame's uniforms, and does the sorting and baking that the passes rely on."""
        frame = self._frame
        camera = aim_eyes(self._frames, view, state.rig, height)
        sky_sun = self.atmosphere.update(frame, camera, state.time)
        towards_sun = self.lights.update(frame, camera, sky_sun)
        if towards_sun and self._preset.shadow_radii:
            aim_cascades(self._frames, camera, towards_sun, self._preset)
        # A miniature, or a world seen over the real room, has no fog or bloom.
        foggy = state.rig.scale == 1 and not view.clear_background
        frame["fog"][3] = self._scene.environment.fog.density * foggy
        bloom = self._scene.environment.bloom
        self.bloom = bloom if foggy and bloom.intensity > 0 else None
        frame["time"], frame["darkening"][:2] = state.time, (state.vignette, state.fade)
        frame["instances"], frame["meshes"] = self.instances.count, self._gpu_assets.meshes.top
        uniforms.fill(self._frames)
        self.transparent.sort(camera)
        self.particles.update(camera, state.time)
        self.atmosphere.bake()
        self.lights.sort_into_cells()
        return camera

    def uniforms(self) -> NDArray[np.void]:
        """Returns a copy of the prepared uniforms."""
        return self._frames.copy()

    def uniforms_for_bloom(self, focal_length: float, samples: int) -> NDArray[np.void]:
        """Returns the prepared uniforms, changed to draw bloom's small picture of plain light."""
        frames = self._frames.copy()
        frames["tone_map"], frames["exposure"] = TONE_MAPS.index("linear"), 1
        frames["focal_pixels"], frames["samples"] = focal_length, samples
        return frames

    def uniforms_with_bloom(self, picture: RenderedFrame) -> NDArray[np.void]:
        """Returns the prepared uniforms, changed to add the finished bloom to a picture."""
        frames = self._frames.copy()
        frames["bloom_scale"] = 1 / picture.eye_width, 1 / picture.height, 0, 0
        return frames

    @property
    def cascades(self) -> int:
        """How many shadow cascades the prepared frame has."""
        return int(self._frame["cascades"])

    def close(self) -> None:
        for part in (self.instances, self.transparent, self.lights, self.atmosphere):
            part.close()
        self.particles.close()
        self.decals.close()

    def _show(self) -> None:
        self.instances.show()
        self._frames_unshown = 0
