"""What the renderer gives up to meet a headset's deadline."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.xr.render.studio import UNLIT, make_scene, quad, texture, view_of
from worldbridge.base.pose import Pose
from worldbridge.base.view import Eye, View
from worldbridge.cache.types.material import TextureUse
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.xr.render.dynamic_resolution import RenderScale
from worldbridge.xr.render.passes.foveation import can_foveate, outer_tiles

PERIOD = 1 / 90


def follow(scale, load, frames):
    """Returns the scale and whether it is foveated, in each frame. Foveation saves a third."""
    steps = []
    for _ in range(frames):
        scale.follow(load * PERIOD * scale.value**2 * (0.67 if scale.foveated else 1), PERIOD)
        steps.append((scale.value, scale.foveated))
    return steps


def test_the_render_scale_drops_before_a_frame_does_and_recovers():
    scale = RenderScale(0.6)
    follow(scale, 1.4, 30)
    assert scale.value > 0.6 and 1.4 * scale.value**2 < 0.9
    assert follow(scale, 0.4, 1000)[-1] == (1, False)


def test_foveation_comes_first_goes_last_and_does_not_flicker():
    scale = RenderScale(0.6, may_foveate=True)
    assert set(follow(scale, 0.8, 500)) == {(1, False)}
    assert set(follow(scale, 0.9, 500)) == {(1, True)}
    assert follow(scale, 2, 30)[-1] < (0.85, True)
    steps = follow(scale, 0.4, 1000)
    assert steps[-1] == (1, False) and all(foveated for value, foveated in steps if value < 1)


def test_the_sharp_part_lies_about_each_eye_s_own_axis():
    inner, outer = math.atan(0.5), math.atan(1.5)
    fovs = (-outer, inner, inner, -outer), (-inner, outer, inner, -outer)
    view = View(tuple(Eye(Pose(), fov) for fov in fovs), 320, 320)
    sharp = ~outer_tiles(view, (320, 320), (16, 16))
    assert sharp.shape == (20, 40)
    assert np.flatnonzero(sharp[15]).tolist() == list(range(8, 32))
    assert np.flatnonzero(sharp[:, 15]).tolist() == list(range(8, 20))


def test_foveation_blurs_only_the_outer_part(studio, monkeypatch):
    if not can_foveate():
        pytest.skip("only NVIDIA's driver has variable-rate shading")
    ref, noise = (
        AssetRef("file:///noise.png", "colour"),
        np.random.default_rng(1).random((256, 256, 3)),
    )
    wall = quad(material=replace(UNLIT, colour_map=TextureUse(ref)), size=(8, 8, 1))
    scene = make_scene(wall, assets={ref: texture(255 * noise)})
    view = view_of(size=(256, 256), fov=100, stereo=True)
    whole = studio.shoot(scene, view)
    monkeypatch.setattr(studio.renderer.scale, "foveated", True)
    foveated = studio.renderer.draw([Layer(scene, FrameState())], view, scaled=True).read()
    change = np.abs(foveated - whole)
    for eye in (change[:, :256], change[:, 256:]):
        assert not eye[96:160, 96:160].any() and eye[:32].mean() > 3
