"""Draws with every shader once. Drivers finish compiling one when it is first used."""

import numpy as np
from msgspec.structs import replace
from OpenGL import GL

from worldbridge.base.pose import Pose
from worldbridge.base.vectors import ZERO
from worldbridge.base.view import Eye, View
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.texture import SIZE_CLASSES, Texture, mip_chain
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Ambient, Bloom, Environment, Sky
from worldbridge.scene_sync.components.visuals import Emitter, Light, Placeholder, Shape
from worldbridge.scene_sync.graph.figure import figure
from worldbridge.scene_sync.graph.frame import (
    DECAL_VERTEX,
    PANEL_QUAD,
    AtlasImage,
    DecalBatch,
    FrameState,
    Layer,
    PanelBatch,
)
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.render.gl.objects import create, delete
from worldbridge.xr.render.passes.lights import WORTH_CLUSTERING
from worldbridge.xr.render.renderer import Renderer

_AHEAD = 0.0, 0.0, -2.0
_VIEW = View((Eye(Pose(), (-0.5, 0.5, 0.5, -0.5)),), 16, 16)
_MATERIALS = Material(waves=1.0), Material(alpha_mode="mask"), Material(alpha_mode="blend")


def warm_up_shaders(renderer: Renderer, *, fully: bool) -> None:
    """Unless `fully`, it draws only a box: a software renderer takes a second for each shader."""
    scene, state = Scene(), FrameState()
    scene.add_local(Entity(position=_AHEAD, geometry=Shape("box")))
    if fully:
        state = _add_everything(scene)
    scene.update()
    # The decals' atlas is asked for in the first frame.
    for view in (replace(_VIEW, clear_background=True), _VIEW):
        picture = renderer.draw([Layer(scene, state)], view)
    picture.read()
    renderer.keep_only()


def warm_up_renderer(renderer: Renderer) -> None:
    """Runs each of the renderer's kernels. A GPU's driver fills its cache of shaders too."""
    if not renderer.in_software:
        warm_up_shaders(renderer, fully=True)
        return
    # Drawing on the condition of an empty query draws nothing, and so finishes no shader.
    nothing = create(GL.glCreateQueries, GL.GL_SAMPLES_PASSED)
    GL.glBeginQuery(GL.GL_SAMPLES_PASSED, nothing)
    GL.glEndQuery(GL.GL_SAMPLES_PASSED)
    GL.glBeginConditionalRender(nothing, GL.GL_QUERY_WAIT)
    warm_up_shaders(renderer, fully=True)
    GL.glEndConditionalRender()
    delete(GL.glDeleteQueries, nothing)


def _add_everything(scene: Scene) -> FrameState:
    scene.environment = Environment(
        sky=Sky(hour=12.0), ambient=Ambient(from_sky=1.0), bloom=Bloom(1.0)
    )
    for entity in (
        *(Entity(position=_AHEAD, geometry=Shape("box"), material=one) for one in _MATERIALS),
        Entity(position=_AHEAD, geometry=Placeholder(), emitter=Emitter()),
        *[Entity(light=Light())] * WORTH_CLUSTERING,
    ):
        scene.add_local(entity)
    person = scene.add_local(Entity(position=_AHEAD), figure())
    scene.update()
    scene.set_joints(person, np.zeros((1, 0, 4)))
    side = SIZE_CLASSES[0]
    atlas = Texture(side, "rgba8", mip_chain(np.zeros((side, side, 4), np.uint8), srgb=True))
    decals = DecalBatch(np.zeros(3, DECAL_VERTEX), ZERO, atlas)
    quad = np.zeros(1, PANEL_QUAD).view(np.float32).reshape(1, -1)
    panel = PanelBatch(quad, Pose(_AHEAD), 1.0, AtlasImage(np.zeros((side, side), np.uint8)))
    return FrameState(decals=decals, panels=(panel,), fade=0.5)
