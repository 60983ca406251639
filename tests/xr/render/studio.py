"""Takes pictures of small scenes, with a fixed clock."""

import math

import numpy as np
import pytest
from msgspec import json
from msgspec.structs import replace
from OpenGL import GL
from PIL import Image

from tests.support.scenes import scene_of
from worldbridge.base import maths
from worldbridge.base.budget import UNLIMITED
from worldbridge.base.pose import Pose
from worldbridge.cache.formats.text_atlas import Typesetter
from worldbridge.cache.processing.optimise import refine
from worldbridge.cache.processing.resample import texture_of
from worldbridge.cache.types.lettering import model_of_quads
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.reference import TextLayout
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.xr.offscreen import flat_view, settled_pixels
from worldbridge.xr.render.renderer import Renderer
from worldbridge.xr.settings import RenderSettings

UNLIT = Material(unlit=True)
DARK = Environment(ambient=Ambient((0, 0, 0)), tone_map="none")


def quad(colour=(1, 1, 1, 1), material=UNLIT, size=(2, 2, 1), **more):
    return Entity(geometry=Shape("quad"), colour=colour, material=material, size=size, **more)


def texture(pixels, **options):
    return refine(texture_of(Image.fromarray(np.array(pixels, np.uint8)), **options), compress=True)


def make_scene(*entities, environment=DARK, assets=None):
    """Entities without a key are given one."""
    keyed = (replace(entity, key=entity.key or 1000 + n) for n, entity in enumerate(entities))
    scene, _ = scene_of(*keyed, info=WorldInfo(environment=environment))
    for ref in list(scene.assets.owners):
        if ref.kind == "words":
            ((atlas, quads),) = Typesetter().typeset([json.decode(ref.url, type=TextLayout)])
            scene.assets.provide(ref, model_of_quads(quads, atlas))
    for ref, asset in (assets or {}).items():
        scene.assets.provide(ref, asset)
    scene.update()
    return scene


def view_of(at=(0, 0, 2), look_at=(0, 0, 0), size=(32, 32), fov=60, stereo=False):
    head = Pose(at, maths.looking(maths.subtract(look_at, at)))
    return flat_view(head, *size, math.radians(fov), stereo=stereo)


def gl_calls(act):
    """The names of the GL functions that it calls, in order."""
    calls = []
    with pytest.MonkeyPatch.context() as patches:
        for name in (name for name in dir(GL) if name.startswith("gl")):
            real = getattr(GL, name)
            patches.setattr(GL, name, lambda *a, n=name, real=real: (calls.append(n), real(*a))[1])
        act()
    return calls


class Studio:
    def __init__(self, context):
        self.context = context
        self.renderer = Renderer(RenderSettings(quality="medium"))

    def draw(self, scene, view=None, budget=UNLIMITED):
        """One frame of this scene alone."""
        self.renderer.keep_only(scene)
        return self.renderer.draw([Layer(scene, FrameState())], view or view_of(), budget)

    def shoot(self, scene, view=None, state=None):
        """RGBA, as integers."""
        self.renderer.keep_only(scene)
        layers = [Layer(scene, state or FrameState())]
        return settled_pixels(self.renderer, layers, view or view_of()).astype(int)

    def middle(self, scene, view=None, state=None):
        pixels = self.shoot(scene, view, state)
        return tuple(pixels[len(pixels) // 2, pixels.shape[1] // 2, :3].tolist())
