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
from worldbridge.xr.render.instances import Instances
from worldbridge.xr.render.passes.atmosphere import Atmosphere
from worldbridge.xr.render.passes.decals import Decals
from worldbridge.xr.render.passes.emitters import Emitters
from worldbridge.xr.render.passes.lights import Lights
from worldbridge.xr.render.passes.transparent import Transparent
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import FRAME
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
        self.emitters = Emitters(scene, gpu_assets)
        self.decals = Decals(gpu_assets, programs.decal)
        self._frames = np.zeros(1, FRAME)
        self._frame: Any = self._frames[0]
        self._frame["detail_pixels"], self._frame["samples"] = preset.detail_pixels, samples
        self._frames_unshown = 0
        self.bloom: Bloom | None = None
        """The bloom of the prepared frame, if it has any."""

    def bind(self) -> None:
        for part in (self.instances, self.lights, self.atmosphere, self.emitters):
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
        self.emitters.update(camera, state.time)
        frame["spans"], frame["quads"] = self.emitters.spans, self.emitters.quads
        frame["eye_pixels"] = height * height * view.width / view.height
        frame["rig_scale"], frame["uploads"] = camera.scale, self._gpu_assets.finished
        frame["frame_number"] = (int(frame["frame_number"]) + 1) % 2**24
        uniforms.fill(self._frames)
        self.transparent.sort(camera)
        self.atmosphere.bake()
        self.lights.sort_into_cells()
        return camera

    def uniforms(self) -> NDArray[np.void]:
        """Returns a copy of the prepared uniforms."""
        return np.frombuffer(bytearray(self._frames.tobytes()), FRAME)  # `copy` goes by field

    def uniforms_for(self, size: tuple[int, int], volume_width: int) -> NDArray[np.void]:
        """Returns the prepared uniforms, changed to add bloom and the particles' volume."""
        frames = self.uniforms()
        frames["per_pixel"], frames["bloom_shows"] = (1 / size[0], 1 / size[1]), bool(self.bloom)
        frames["volume_margin"] = volume_width and 0.5 / volume_width
        return frames

    @property
    def cascades(self) -> int:
        """How many shadow cascades the prepared frame has."""
        return int(self._frame["cascades"])

    def close(self) -> None:
        for part in (self.instances, self.transparent, self.lights, self.atmosphere):
            part.close()
        self.emitters.close()
        self.decals.close()

    def _show(self) -> None:
        self.instances.show()
        self._frames_unshown = 0
