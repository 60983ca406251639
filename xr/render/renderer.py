"""Draws scenes for one or two eyes, in a number of GL calls that does not grow with them.

A frame is a list of layers. The first is the world, and gives the background. The others are
overlays, such as the menu, and are drawn over it with the same passes and the same depth buffer.
`pipeline.py` lists the passes in order.
"""

import time
from collections.abc import Sequence

from OpenGL import GL

from worldbridge.base.budget import UNLIMITED, Budget
from worldbridge.base.view import View
from worldbridge.scene_sync.graph.frame import Layer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.dynamic_resolution import GpuTimer, RenderScale
from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.gl.sizes import BySize
from worldbridge.xr.render.gl.staging import StagingRing
from worldbridge.xr.render.gl.target import RenderedFrame, Target
from worldbridge.xr.render.gpu_scene import GpuScene
from worldbridge.xr.render.passes.foveation import can_foveate
from worldbridge.xr.render.pipeline import Pipeline
from worldbridge.xr.render.resources.gpu_assets import GpuAssets
from worldbridge.xr.render.resources.textures import Textures
from worldbridge.xr.settings import PRESETS, Preset, RenderSettings


class Renderer:
    """It needs a current context, and assumes that nothing else changes that context's state."""

    def __init__(self, settings: RenderSettings) -> None:
        self.settings = settings
        self.in_software = b"llvmpipe" in GL.glGetString(GL.GL_RENDERER)
        self.timer = GpuTimer()
        self.scale = RenderScale(
            settings.lowest_scale, may_foveate=settings.foveation and can_foveate()
        )
        self._preset = preset = _choose_preset(settings, in_software=self.in_software)
        self._samples = min(settings.samples, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES)))
        self._programs = programs = Programs(in_software=self.in_software)
        self._staging = StagingRing()
        textures = Textures(settings.texture_megabytes, preset.largest_texture, preset.anisotropy)
        self._gpu_assets = GpuAssets(self._staging, textures)
        self._pipeline = Pipeline(programs, self._gpu_assets, preset, self._samples)
        self._targets = BySize(Target)
        self._gpu_scenes: dict[Scene, GpuScene] = {}
        self._bound: GpuScene | None = None
        self._drawn: list[GpuScene] = []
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
        (world, *overlays), pipeline = layers, self._pipeline
        picture, self._drawn = self._picture(view, scaled=scaled), []
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
        gpu_scene = self._bind(world.scene)
        self._upload(gpu_scene, budget)
        for panel in (panel for overlay in overlays for panel in overlay.state.panels):
            if panel.overhead:
                pipeline.draw_map(panel.overhead, gpu_scene, world.state, uploading=self.pending)
        # Only a headset's lenses hide it.
        foveated = scaled and self.scale.foveated and len(view.eyes) == 2
        pipeline.draw(gpu_scene, world.state, view, picture, background=True, foveated=foveated)
        for overlay in overlays:
            if self._needs_passes(overlay):
                gpu_scene = self._bind(overlay.scene)
                gpu_scene.synchronise_overlay()
                pipeline.draw(gpu_scene, overlay.state, view, picture, background=False)
            elif overlay.state.panels:
                pipeline.draw_panels_alone(overlay.state, view, picture)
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
            self._pipeline.shrink()

    def close(self) -> None:
        self.keep_only()
        for thing in (self._pipeline, self._gpu_assets, self._programs, self._staging, self.timer):
            thing.close()
        self._targets.clear()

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
        budget.spent("upload", time.perf_counter() - began, more=self._gpu_assets.pending)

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
