"""Draws a scene for one or two eyes, in a number of GL calls that does not grow with it."""

import time
from typing import Any

import numpy as np
from OpenGL import GL

from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import Presentation
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render import camera as cameras
from worldbridge.xr.render.camera import Camera
from worldbridge.xr.render.dynamic_resolution import GpuTimer, RenderScale
from worldbridge.xr.render.gl.buffers import Stream
from worldbridge.xr.render.gl.objects import create, delete, framebuffer, texture_2d
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.staging import Courier
from worldbridge.xr.render.gl.target import Picture, Target
from worldbridge.xr.render.gpu_scene import Stage
from worldbridge.xr.render.resources.layout import FRAME, Batch, Unit
from worldbridge.xr.settings import PRESETS, RenderSettings

_UPLOAD_SECONDS = 0.001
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
        self._programs, self._courier = Programs(), Courier()
        self._stage: Stage | None = None
        self._targets: dict[tuple[int, int], Target] = {}
        self._frames = np.zeros(1, FRAME)
        self._frame: Any = self._frames[0]
        self._uniforms = Stream()
        self._no_vertices = create(GL.glCreateVertexArrays)
        self._make_shadow_map()
        self.sending_seconds = 0.0
        """The part of the last `draw` that went on the scene's changes and uploads."""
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
        return self._stage is not None and bool(
            self._stage.library.pending or self._stage.instances.pending
        )

    @property
    def memory(self) -> int:
        """Bytes of meshes and textures."""
        return self._stage.library.allocated if self._stage else 0

    def draw(
        self,
        scene: Scene,
        view: View,
        shown: Presentation,
        *,
        patience: float = 1.0,
        leeway: float = 1.0,
        scaled: bool = False,
    ) -> Picture:
        """`patience` multiplies the bytes and the time for uploads, and `leeway` only the time.

        `scaled` applies `scale`.
        """
        stage, eyes = self._stage_for(scene), len(view.eyes)
        factor = self.scale.value if scaled else 1.0
        target = self._target(eyes * view.width, view.height)
        picture = Picture(target, eyes, round(view.width * factor), round(view.height * factor))
        began = time.perf_counter()
        stage.synchronise(
            self.settings.upload_megabytes * (1 << 20) * patience,
            _UPLOAD_SECONDS * patience * leeway,
        )
        self.sending_seconds = time.perf_counter() - began
        camera = self._describe_frame(stage, view, shown, picture.height)
        stage.blended.sort(camera, eyes)
        stage.particles.update(camera, eyes, shown.time)
        stage.atmosphere.bake()
        stage.lights.sort_into_cells()
        GL.glEnable(GL.GL_DEPTH_TEST)
        if stage.instances.count:
            cascades = int(self._frame["cascades"])
            stage.culling.run(stage.instances.count, stage.library.meshes.top, eyes + cascades)
            if cascades:
                self._draw_shadows(stage, cascades)
        self._begin(stage, picture, view)
        if stage.instances.count:
            self._draw_solids(stage)
            stage.culling.finish()
        self._draw_over_solids(stage, view, shown, camera)
        box = picture.box
        GL.glBlitNamedFramebuffer(
            target.drawn, target.resolved, *box, *box, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST
        )
        GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)
        return picture

    def release_scene(self) -> None:
        if self._stage:
            self._stage.close()
        self._stage = None

    def close(self) -> None:
        self.release_scene()
        for target in self._targets.values():
            target.close()
        for thing in (self._programs, self._courier, self._uniforms, self.timer):
            thing.close()
        delete(GL.glDeleteVertexArrays, self._no_vertices)
        delete(GL.glDeleteFramebuffers, self._shadows)
        delete(GL.glDeleteTextures, self._shadow_map)

    def _stage_for(self, scene: Scene) -> Stage:
        if self._stage is None or self._stage.scene is not scene:
            self.release_scene()
            self._stage = Stage(scene, self._programs, self._courier, self.settings, self._preset)
        return self._stage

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

    def _describe_frame(self, stage: Stage, view: View, shown: Presentation, height: int) -> Camera:
        frame = self._frame
        camera = cameras.aim_eyes(self._frames, view, shown.rig, height)
        sky_sun = stage.atmosphere.update(frame, camera, shown.time)
        towards_sun = stage.lights.update(frame, camera, sky_sun)
        if towards_sun and self.settings.shadows:
            cameras.aim_cascades(self._frames, camera, towards_sun, self._preset)
        in_the_air = shown.rig.scale == 1 and not view.clear_background  # not over a miniature
        frame["fog"][3] = stage.scene.environment.fog.density * in_the_air
        frame["time"], frame["veil"][:2] = shown.time, (shown.vignette, shown.fade)
        frame["instances"], frame["meshes"] = stage.instances.count, stage.library.meshes.top
        frame["detail_pixels"], frame["samples"] = self._preset.detail_pixels, self._samples
        self._uniforms.fill(self._frames)
        return camera

    def _draw_shadows(self, stage: Stage, cascades: int) -> None:
        side = self._preset.shadow_side
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._shadows)
        for index in range(cascades):
            GL.glViewportIndexedf(index, index * side, 0, side, side)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        # What stands nearer the sun than a cascade reaches is flattened onto it, and still casts.
        GL.glEnable(GL.GL_DEPTH_CLAMP)
        GL.glUseProgram(self._programs.shadow)
        stage.culling.draw(Batch.SHADOW)
        GL.glUseProgram(self._programs.shadow_cut_out)
        stage.culling.draw(Batch.SHADOW_CUT_OUT)
        GL.glDisable(GL.GL_DEPTH_CLAMP)

    def _begin(self, stage: Stage, picture: Picture, view: View) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, picture.target.drawn)
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
        for eye in range(picture.eyes):
            GL.glViewportIndexedf(
                eye, eye * picture.eye_width, 0, picture.eye_width, picture.height
            )
        GL.glClearColor(*((0, 0, 0, 0) if view.clear_background else (*stage.atmosphere.colour, 1)))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)

    def _draw_solids(self, stage: Stage) -> None:
        used, programs = stage.instances.batches, self._programs
        for batch in (Batch.PLAIN, Batch.RICH, Batch.PLAIN_TWO_SIDED, Batch.RICH_TWO_SIDED):
            if batch in used:
                (GL.glEnable if batch in (Batch.PLAIN, Batch.RICH) else GL.glDisable)(
                    GL.GL_CULL_FACE
                )
                GL.glUseProgram(programs.rich if batch >= Batch.RICH else programs.plain)
                stage.culling.draw(batch)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glUseProgram(programs.cut_out)
        for batch in (Batch.CUT_OUT, *sorted(used & {Batch.LINES, Batch.POINTS})):
            stage.culling.draw(batch)

    def _draw_over_solids(
        self, stage: Stage, view: View, shown: Presentation, camera: Camera
    ) -> None:
        programs, eyes = self._programs, len(view.eyes)
        GL.glDepthMask(False)
        if not (stage.atmosphere.plain or view.clear_background):
            self._cover(programs.sky, eyes)
        GL.glEnable(GL.GL_BLEND)
        stage.decals.draw(programs.decal, shown.decals, camera, eyes)
        if stage.blended.in_world:
            GL.glUseProgram(programs.blended)
            stage.blended.draw(on_top=False)
        if stage.particles.count:
            GL.glUseProgram(programs.particle)
            stage.particles.draw()
        GL.glDisable(GL.GL_DEPTH_TEST)
        if shown.vignette or shown.fade:
            self._cover(programs.veil, eyes)
        if stage.blended.on_top:
            GL.glUseProgram(programs.blended)
            stage.blended.draw(on_top=True)
        GL.glDisable(GL.GL_BLEND)
        GL.glDepthMask(True)

    def _cover(self, program: int, eyes: int) -> None:
        GL.glUseProgram(program)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, eyes)
