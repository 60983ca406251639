"""Draws scenes for one or two eyes, in a number of GL calls that does not grow with them.

A frame is a list of layers. The first is the world, and gives the background. The others are
overlays, such as the menu, and are drawn over it with the same passes and the same depth buffer.
`Renderer._draw_passes` lists the passes in order: a new one is a module in `passes/` and a line
there. What it keeps for each scene goes in `GpuScene`; what all scenes share goes in `Renderer`.
"""

import math
import time
from collections.abc import Sequence

import numpy as np
from OpenGL import GL

from worldbridge.base.budget import UNLIMITED, Budget
from worldbridge.base.view import View
from worldbridge.scene_sync.components.environment import Bloom
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.camera import Camera, aim_eyes
from worldbridge.xr.render.dynamic_resolution import GpuTimer, RenderScale
from worldbridge.xr.render.gl.buffers import StreamBuffer
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.sizes import BySize, focal_length
from worldbridge.xr.render.gl.staging import StagingRing
from worldbridge.xr.render.gl.target import RenderedFrame, Target
from worldbridge.xr.render.gpu_scene import GpuScene
from worldbridge.xr.render.passes.bloom import BloomPass
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.passes.overhead import OverheadPass
from worldbridge.xr.render.passes.panels import Panels
from worldbridge.xr.render.passes.particles import Particles
from worldbridge.xr.render.passes.screen import Screen
from worldbridge.xr.render.passes.shadows import Shadows
from worldbridge.xr.render.passes.solids import draw_depth, draw_solids
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.layout import FRAME, TONE_MAPS
from worldbridge.xr.render.resources.textures import Textures
from worldbridge.xr.settings import PRESETS, Preset, RenderSettings


class Renderer:
    """It needs a current context, and assumes that nothing else changes that context's state."""

    def __init__(self, settings: RenderSettings) -> None:
        self.settings = settings
        self.in_software = b"llvmpipe" in GL.glGetString(GL.GL_RENDERER)
        self.timer = GpuTimer()
        self.scale = RenderScale(settings.lowest_scale)
        self._preset = preset = _choose_preset(settings, in_software=self.in_software)
        self._samples = min(settings.samples, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES)))
        self._programs = programs = Programs(in_software=self.in_software)
        self._staging, self._uniforms = StagingRing(), StreamBuffer()
        textures = Textures(settings.texture_megabytes, preset.largest_texture, preset.anisotropy)
        self._gpu_assets = GpuAssets(self._staging, textures)
        self._culling = Culling(self._gpu_assets, programs.culling)
        self._shadows = Shadows(programs, self._culling, preset)
        self._screen = Screen(programs)
        self._bloom = BloomPass(programs.bloom)
        self._particles = Particles(programs)
        self._panels = Panels(programs.panel, self._staging)
        self._overhead = OverheadPass(programs, self._culling, self._uniforms, self._samples)
        self._panel_frame = np.zeros(1, FRAME)
        self._targets = BySize(Target)
        self._gpu_scenes: dict[Scene, GpuScene] = {}
        self._bound: GpuScene | None = None
        self._drawn: list[GpuScene] = []
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._uniforms.name)
        GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
        GL.glClearDepth(0.0)
        GL.glDepthFunc(GL.GL_GEQUAL)
        # The second output says how much of what is behind stays: one function for every mode.
        GL.glBlendFunc(GL.GL_ONE, GL.GL_SRC1_COLOR)
        GL.glEnable(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS)
        GL.glPointSize(2.0)

    @property
    def pending(self) -> bool:
        """Whether the scenes of the last frame have something that is not yet on the GPU."""
        return self._gpu_assets.pending or any(one.instances.pending for one in self._drawn)

    @property
    def memory(self) -> int:
        """The bytes allocated for meshes and textures."""
        return self._gpu_assets.allocated

    def draw(
        self,
        layers: Sequence[Layer],
        view: View,
        budget: Budget = UNLIMITED,
        *,
        scaled: bool = False,
    ) -> RenderedFrame:
        """Uploads what the budget allows, and draws. `scaled` applies the dynamic resolution.

        The renderer keeps each scene that it has drawn, until `keep_only` leaves it out.
        """
        world, *overlays = layers
        picture, self._drawn = self._picture(view, scaled=scaled), []
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
        gpu_scene = self._bind(world.scene)
        self._upload(gpu_scene, budget)
        for panel in (panel for overlay in overlays for panel in overlay.state.panels):
            if panel.overhead:
                self._overhead.advance(
                    panel.overhead,
                    gpu_scene,
                    world.state.time,
                    self._panels,
                    uploading=self.pending,
                )
        self._draw_passes(gpu_scene, world.state, view, picture, background=True)
        for overlay in overlays:
            if self._needs_passes(overlay):
                gpu_scene = self._bind(overlay.scene)
                gpu_scene.synchronise_overlay()
                self._draw_passes(gpu_scene, overlay.state, view, picture, background=False)
            elif overlay.state.panels:
                self._draw_panels_alone(overlay.state, view, picture)
        picture.resolve()
        GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)
        return picture

    def keep_only(self, *scenes: Scene) -> None:
        """Forgets all other scenes, and frees the meshes and textures that only they used."""
        if others := [scene for scene in self._gpu_scenes if scene not in scenes]:
            self._bound, self._drawn = None, []
            for scene in others:
                self._gpu_scenes.pop(scene).close()
            self._gpu_assets.shrink()
            self._culling.shrink()
            self._bloom.release()
            self._particles.release()

    def close(self) -> None:
        self.keep_only()
        passes = self._culling, self._shadows, self._screen, self._bloom, self._panels
        shared = self._gpu_assets, self._programs, self._staging, self._uniforms, self.timer
        for thing in (*passes, self._particles, self._overhead, *shared):
            thing.close()
        self._targets.clear()

    def _draw_passes(
        self,
        gpu_scene: GpuScene,
        state: FrameState,
        view: View,
        picture: RenderedFrame,
        *,
        background: bool,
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
        self._draw_with_depth(gpu_scene, state, view, camera, background=background)

        # These ignore depth.
        GL.glDisable(GL.GL_DEPTH_TEST)
        self._screen.draw_fade(state, camera)
        self._panels.draw(state.panels, camera)
        gpu_scene.transparent.draw(on_top=True)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)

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

    def _bind(self, scene: Scene) -> GpuScene:
        if (gpu_scene := self._gpu_scenes.get(scene)) is None:
            gpu_scene = self._gpu_scenes[scene] = GpuScene(
                scene, self._gpu_assets, self._programs, self._preset, self._samples
            )
        if gpu_scene is not self._bound:
            gpu_scene.bind()
            self._bound = gpu_scene
        self._drawn.append(gpu_scene)
        return gpu_scene

    def _upload(self, gpu_scene: GpuScene, budget: Budget) -> None:
        began, seconds = time.perf_counter(), budget.grant("upload")
        most_bytes = self.settings.upload_megabytes * (1 << 20) * budget.scale if seconds else 0
        gpu_scene.synchronise(most_bytes, seconds, long=budget.long)
        budget.spent("upload", time.perf_counter() - began, more=self.pending)

    def _draw_panels_alone(self, state: FrameState, view: View, picture: RenderedFrame) -> None:
        """Draws a layer that has only panels, such as the progress line, in few GL calls."""
        camera = aim_eyes(self._panel_frame, view, state.rig, picture.height)
        self._uniforms.fill(self._panel_frame)
        GL.glEnable(GL.GL_BLEND)
        self._panels.draw(state.panels, camera)
        GL.glDisable(GL.GL_BLEND)

    def _needs_passes(self, overlay: Layer) -> bool:
        """Whether it shows more than panels, or has just been emptied and has models to free."""
        scene, state = overlay
        if scene.slots or state.decals or state.fade or state.vignette:
            return True
        return scene in self._gpu_scenes and self._gpu_scenes[scene].instances.pending

    def _picture(self, view: View, *, scaled: bool) -> RenderedFrame:
        eyes, factor = len(view.eyes), self.scale.value if scaled else 1.0
        target = self._targets.get(eyes * view.width, view.height, self._samples)
        return RenderedFrame(target, eyes, round(view.width * factor), round(view.height * factor))


def _choose_preset(settings: RenderSettings, *, in_software: bool) -> Preset:
    automatic = "low" if in_software else "high"
    preset = PRESETS[automatic if settings.quality == "auto" else settings.quality]
    if in_software:  # where the anisotropic filter is slow, and worse than none
        preset = preset._replace(anisotropy=1)
    return preset if settings.shadows else preset._replace(shadow_side=1, shadow_radii=())
