"""Draws a scene for one or two eyes, in a number of GL calls that does not grow with it."""

import time
from typing import Any

import numpy as np
from OpenGL import GL

from worldbridge.base.budget import UNLIMITED, Budget
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render import camera as cameras
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.dynamic_resolution import GpuTimer, RenderScale
from worldbridge.xr.render.gl.buffers import Stream
from worldbridge.xr.render.gl.objects import create, delete, framebuffer, texture_2d
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.staging import StagingRing
from worldbridge.xr.render.gl.target import RenderedFrame, Target
from worldbridge.xr.render.gpu_scene import GpuScene
from worldbridge.xr.render.resources.layout import FRAME, Batch, Unit
from worldbridge.xr.settings import PRESETS, RenderSettings

_KEPT_TARGETS = 2


class Renderer:
    """It needs a current context, and assumes that nothing else changes that context's state."""

    def __init__(self, settings: RenderSettings) -> None:
        self.settings = settings
        self.in_software = b"llvmpipe" in GL.glGetString(GL.GL_RENDERER)
        automatic = "low" if self.in_software else "high"
        self._preset = PRESETS[automatic if settings.quality == "auto" else settings.quality]
        if self.in_software:  # whose anisotropic filter is slow, and worse than none
            self._preset = self._preset._replace(anisotropy=1)
        self._samples = min(settings.samples, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES)))
        self._programs, self._staging = Programs(), StagingRing()
        self._gpu_scene: GpuScene | None = None
        self._targets: dict[tuple[int, int], Target] = {}
        self._frames = np.zeros(1, FRAME)
        self._frame: Any = self._frames[0]
        self._uniforms = Stream()
        self._no_vertices = create(GL.glCreateVertexArrays)
        self._make_shadow_map()
        self.timer = GpuTimer()
        self.scale = RenderScale(settings.lowest_scale)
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
        """Something that the scene has is not yet on the GPU."""
        return self._gpu_scene is not None and bool(
            self._gpu_scene.gpu_assets.pending or self._gpu_scene.instances.pending
        )

    @property
    def memory(self) -> int:
        """Bytes of meshes and textures."""
        return self._gpu_scene.gpu_assets.allocated if self._gpu_scene else 0

    def draw(
        self,
        scene: Scene,
        view: View,
        shown: FrameState,
        budget: Budget = UNLIMITED,
        *,
        scaled: bool = False,
    ) -> RenderedFrame:
        """Uploads what the budget allows, and draws. `scaled` applies the dynamic resolution."""
        gpu_scene, eyes = self._gpu_scene_for(scene), len(view.eyes)
        factor = self.scale.value if scaled else 1.0
        target = self._target(eyes * view.width, view.height)
        picture = RenderedFrame(
            target, eyes, round(view.width * factor), round(view.height * factor)
        )
        began, seconds = time.perf_counter(), budget.grant("upload")
        most_bytes = self.settings.upload_megabytes * (1 << 20) * budget.scale if seconds else 0
        gpu_scene.synchronise(most_bytes, seconds)
        budget.spent("upload", time.perf_counter() - began, more=self.pending)
        camera = self._describe_frame(gpu_scene, view, shown, picture.height)
        gpu_scene.blended.sort(camera, eyes)
        gpu_scene.particles.update(camera, eyes, shown.time)
        gpu_scene.atmosphere.bake()
        gpu_scene.lights.sort_into_cells()
        GL.glEnable(GL.GL_DEPTH_TEST)
        if gpu_scene.instances.count:
            cascades = int(self._frame["cascades"])
            gpu_scene.culling.run(
                gpu_scene.instances.count, gpu_scene.gpu_assets.meshes.top, eyes + cascades
            )
            if cascades:
                self._draw_shadows(gpu_scene, cascades)
        self._begin(gpu_scene, picture, view)
        if gpu_scene.instances.count:
            self._draw_solids(gpu_scene)
            gpu_scene.culling.finish()
        self._draw_over_solids(gpu_scene, view, shown, camera)
        box = picture.box
        GL.glBlitNamedFramebuffer(
            target.drawn, target.resolved, *box, *box, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST
        )
        GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)
        return picture

    def release_scene(self) -> None:
        if self._gpu_scene:
            self._gpu_scene.close()
        self._gpu_scene = None

    def close(self) -> None:
        self.release_scene()
        for target in self._targets.values():
            target.close()
        for thing in (self._programs, self._staging, self._uniforms, self.timer):
            thing.close()
        delete(GL.glDeleteVertexArrays, self._no_vertices)
        delete(GL.glDeleteFramebuffers, self._shadows)
        delete(GL.glDeleteTextures, self._shadow_map)

    def _gpu_scene_for(self, scene: Scene) -> GpuScene:
        if self._gpu_scene is None or self._gpu_scene.scene is not scene:
            self.release_scene()
            self._gpu_scene = GpuScene(
                scene, self._programs, self._staging, self.settings, self._preset
            )
        return self._gpu_scene

    def _target(self, width: int, height: int) -> Target:
        target = self._targets.pop((width, height), None) or Target(width, height, self._samples)
        if len(self._targets) >= _KEPT_TARGETS:
            self._targets.pop(next(iter(self._targets))).close()
        self._targets[width, height] = target
        return target

    def _make_shadow_map(self) -> None:
        side = self._preset.shadow_side if self.settings.shadows else 1
        name = texture_2d(GL.GL_DEPTH_COMPONENT16, side * len(self._preset.shadow_radii), side)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
        GL.glTextureParameteri(name, GL.GL_TEXTURE_COMPARE_FUNC, GL.GL_GEQUAL)
        GL.glBindTextureUnit(Unit.SHADOWS, name)
        self._shadow_map, self._shadows = name, framebuffer(depth=name)

    def _describe_frame(
        self, gpu_scene: GpuScene, view: View, shown: FrameState, height: int
    ) -> Camera:
        frame = self._frame
        camera = cameras.aim_eyes(self._frames, view, shown.rig, height)
        sky_sun = gpu_scene.atmosphere.update(frame, camera, shown.time)
        towards_sun = gpu_scene.lights.update(frame, camera, sky_sun)
        if towards_sun and self.settings.shadows:
            cameras.aim_cascades(self._frames, camera, towards_sun, self._preset)
        in_the_air = shown.rig.scale == 1 and not view.clear_background  # not over a miniature
        frame["fog"][3] = gpu_scene.scene.environment.fog.density * in_the_air
        frame["time"], frame["veil"][:2] = shown.time, (shown.vignette, shown.fade)
        frame["instances"], frame["meshes"] = (
            gpu_scene.instances.count,
            gpu_scene.gpu_assets.meshes.top,
        )
        frame["detail_pixels"], frame["samples"] = self._preset.detail_pixels, self._samples
        self._uniforms.fill(self._frames)
        return camera

    def _draw_shadows(self, gpu_scene: GpuScene, cascades: int) -> None:
        side = self._preset.shadow_side
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._shadows)
        for index in range(cascades):
            GL.glViewportIndexedf(index, index * side, 0, side, side)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        # What stands nearer the sun than a cascade reaches is flattened onto it, and still casts.
        GL.glEnable(GL.GL_DEPTH_CLAMP)
        GL.glUseProgram(self._programs.shadow)
        gpu_scene.culling.draw(Batch.SHADOW)
        GL.glUseProgram(self._programs.shadow_cut_out)
        gpu_scene.culling.draw(Batch.SHADOW_CUT_OUT)
        GL.glDisable(GL.GL_DEPTH_CLAMP)

    def _begin(self, gpu_scene: GpuScene, picture: RenderedFrame, view: View) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, picture.target.drawn)
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
        for eye in range(picture.eyes):
            GL.glViewportIndexedf(
                eye, eye * picture.eye_width, 0, picture.eye_width, picture.height
            )
        GL.glClearColor(
            *((0, 0, 0, 0) if view.clear_background else (*gpu_scene.atmosphere.colour, 1))
        )
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)

    def _draw_solids(self, gpu_scene: GpuScene) -> None:
        used, programs = gpu_scene.instances.batches, self._programs
        for batch in (Batch.PLAIN, Batch.RICH, Batch.PLAIN_TWO_SIDED, Batch.RICH_TWO_SIDED):
            if batch in used:
                (GL.glEnable if batch in (Batch.PLAIN, Batch.RICH) else GL.glDisable)(
                    GL.GL_CULL_FACE
                )
                GL.glUseProgram(programs.rich if batch >= Batch.RICH else programs.plain)
                gpu_scene.culling.draw(batch)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glUseProgram(programs.cut_out)
        for batch in (Batch.CUT_OUT, *sorted(used & {Batch.LINES, Batch.POINTS})):
            gpu_scene.culling.draw(batch)

    def _draw_over_solids(
        self, gpu_scene: GpuScene, view: View, shown: FrameState, camera: Camera
    ) -> None:
        programs, eyes = self._programs, len(view.eyes)
        GL.glDepthMask(False)
        if not (gpu_scene.atmosphere.plain or view.clear_background):
            self._cover(programs.sky, eyes)
        GL.glEnable(GL.GL_BLEND)
        gpu_scene.decals.draw(programs.decal, shown.decals, camera, eyes)
        if gpu_scene.blended.in_world:
            GL.glUseProgram(programs.blended)
            gpu_scene.blended.draw(on_top=False)
        if gpu_scene.particles.count:
            GL.glUseProgram(programs.particle)
            gpu_scene.particles.draw()
        GL.glDisable(GL.GL_DEPTH_TEST)
        if shown.vignette or shown.fade:
            self._cover(programs.fade_overlay, eyes)
        if gpu_scene.blended.on_top:
            GL.glUseProgram(programs.blended)
            gpu_scene.blended.draw(on_top=True)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)

    def _cover(self, program: int, eyes: int) -> None:
        GL.glUseProgram(program)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, eyes)
