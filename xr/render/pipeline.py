"""The passes that draw a layer, in order. A new one is a module in `passes/` and a line here.

What a pass keeps for each scene goes in `GpuScene`; what all scenes share goes in `Pipeline`.
"""

import math
from contextlib import nullcontext

import numpy as np
from OpenGL import GL

from worldbridge.base.view import View
from worldbridge.scene_sync.components.environment import Bloom
from worldbridge.scene_sync.graph.frame import FrameState, Overhead
from worldbridge.xr.render.camera import Camera, aim_eyes
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.sizes import focal_length
from worldbridge.xr.render.gl.target import RenderedFrame
from worldbridge.xr.render.gpu_scene import GpuScene
from worldbridge.xr.render.passes.bloom import BloomPass
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.passes.foveation import Foveation
from worldbridge.xr.render.passes.overhead import OverheadPass
from worldbridge.xr.render.passes.panels import Panels
from worldbridge.xr.render.passes.particles import Particles
from worldbridge.xr.render.passes.screen import Screen
from worldbridge.xr.render.passes.shadows import Shadows
from worldbridge.xr.render.passes.solids import draw_depth, draw_solids
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import FRAME, TONE_MAPS
from worldbridge.xr.settings import Preset


class Pipeline:
    def __init__(
        self, programs: Programs, gpu_assets: GpuAssets, preset: Preset, samples: int
    ) -> None:
        self._programs, self._preset = programs, preset
        self._uniforms = StreamBuffer()
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._uniforms.name)
        self._culling = Culling(gpu_assets, programs.culling)
        self._shadows = Shadows(programs, self._culling, preset)
        self._screen = Screen(programs)
        self._bloom = BloomPass(programs.bloom)
        self._particles = Particles(programs)
        self._foveation = Foveation()
        self._panels = Panels(programs.panel, gpu_assets.staging)
        self._overhead = OverheadPass(programs, self._culling, self._uniforms, samples)
        self._panel_frame = np.zeros(1, FRAME)

    def draw(
        self,
        gpu_scene: GpuScene,
        state: FrameState,
        view: View,
        picture: RenderedFrame,
        *,
        background: bool,
        foveated: bool = False,
    ) -> None:
        """Draws one layer. A pass with nothing to draw makes no GL call."""
        camera = gpu_scene.prepare(state, view, picture.height, self._uniforms)
        GL.glEnable(GL.GL_DEPTH_TEST)
        self._culling.run(gpu_scene.instances.count, camera.eyes, gpu_scene.cascades)
        self._shadows.draw(gpu_scene.cascades)
        # The budget shrinks with the dynamic resolution, so the same particles stay sharp.
        pixels = self._preset.particle_pixels * (picture.height / view.height) ** 2
        self._particles.run(gpu_scene.emitters.quads, view, pixels if background else math.inf)
        if gpu_scene.bloom:
            self._make_bloom(gpu_scene, gpu_scene.bloom, state, view, camera)
            self._culling.bind()
        if gpu_scene.bloom or self._particles.volume_width:
            size = picture.eye_width, picture.height
            self._uniforms.fill(gpu_scene.uniforms_for(size, self._particles.volume_width))
        picture.bind()
        with self._foveation.applied(view, picture) if foveated else nullcontext():
            self._draw_with_depth(gpu_scene, state, view, camera, background=background)

        # These ignore depth.
        GL.glDisable(GL.GL_DEPTH_TEST)
        self._screen.draw_fade(state, camera)
        self._panels.draw(state.panels, camera)
        gpu_scene.transparent.draw(on_top=True)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)

    def draw_panels_alone(self, state: FrameState, view: View, picture: RenderedFrame) -> None:
        """Draws a layer that has only panels, such as the progress line, in few GL calls."""
        camera = aim_eyes(self._panel_frame, view, state.rig, picture.height)
        self._uniforms.fill(self._panel_frame)
        GL.glEnable(GL.GL_BLEND)
        self._panels.draw(state.panels, camera)
        GL.glDisable(GL.GL_BLEND)

    def draw_map(
        self, view: Overhead, gpu_scene: GpuScene, state: FrameState, *, uploading: bool
    ) -> None:
        self._overhead.advance(view, gpu_scene, state.time, self._panels, uploading=uploading)

    def shrink(self) -> None:
        """Frees the room that an earlier scene needed."""
        self._culling.shrink()
        self._bloom.release()
        self._particles.release()

    def close(self) -> None:
        for one in (self._culling, self._shadows, self._screen, self._bloom, self._particles):
            one.close()
        for other in (self._foveation, self._panels, self._overhead, self._uniforms):
            other.close()

    def _make_bloom(
        self, gpu_scene: GpuScene, bloom: Bloom, state: FrameState, view: View, camera: Camera
    ) -> None:
        size = self._bloom.begin(view)
        focal_pixels = focal_length(view, size[1])
        frames = gpu_scene.uniforms_for(size, self._particles.volume_width)
        frames["tone_map"], frames["exposure"] = TONE_MAPS.index("linear"), 1
        frames["focal_pixels"], frames["samples"] = focal_pixels, self._bloom.samples
        frames["bloom_shows"] = False
        self._uniforms.fill(frames)
        self._draw_with_depth(gpu_scene, state, view, camera, background=True)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)
        self._bloom.finish(bloom, focal_pixels)

    def _draw_with_depth(
        self,
        gpu_scene: GpuScene,
        state: FrameState,
        view: View,
        camera: Camera,
        *,
        background: bool,
    ) -> None:
        """Draws the passes that test depth. It leaves blending on, and the writing of depth off."""
        atmosphere = gpu_scene.atmosphere
        sky = background and not (atmosphere.plain or view.clear_background)
        if sky:
            self._screen.clear_depth()
        elif background:
            self._screen.clear(None if view.clear_background else atmosphere.colour)
        if background:
            draw_depth(self._programs, self._culling)
        draw_solids(self._programs, self._culling, gpu_scene.instances.batches)
        GL.glDepthMask(False)
        if sky:
            self._screen.draw_sky(camera)
        GL.glEnable(GL.GL_BLEND)
        if self._particles.volume_width and not sky:
            self._screen.draw_backdrop(camera)
        gpu_scene.decals.draw(state.decals, camera)
        gpu_scene.transparent.draw(on_top=False)
        self._particles.draw(camera.eyes)
