"""Particles that do not fit the budget look as they would have."""

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from tests.xr.render.studio import DARK, make_scene, quad, texture, view_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Sky
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.frame import FrameState
from worldbridge.xr.render.passes import emitters

VIEW = view_of((0, 0, 5), size=(96, 96), stereo=True)
PICTURE = AssetRef("file:///halves.png", "colour")
HALVES = np.array([[(255, 60, 0)] * 4] * 2 + [[(0, 60, 255)] * 4] * 2)


def cloud(*, alpha=0.1, radius=0.8, count=40, **more):
    emitter = Emitter(
        count, extent=(2, 2, 1), speed=0, radii=(radius,) * 3, colours=((1, 0.8, 0.6, alpha),) * 3
    )
    return Entity(emitter=replace(emitter, **more))


@pytest.fixture
def shoot(studio, monkeypatch):
    def shoot(*entities, pixels, environment=DARK, view=VIEW):
        preset = studio.renderer._preset._replace(particle_pixels=pixels)
        monkeypatch.setattr(studio.renderer._pipeline, "_preset", preset)
        scene = make_scene(*entities, environment=environment, assets={PICTURE: texture(HALVES)})
        return studio.shoot(scene, view, FrameState(10.0))

    return shoot


@pytest.mark.parametrize("pixels", [0, 20_000])
@pytest.mark.parametrize(
    ("particles", "environment"),
    [
        (cloud(additive=True), DARK),
        (cloud(additive=True, texture=PICTURE, alpha=0.03), DARK),
        (cloud(alpha=0.3), replace(DARK, sky=Sky((0.0, 0.1, 0.5)))),
        (cloud(alpha=0.3), replace(DARK, sky=Sky(hour=12.0))),
    ],
)
def test_large_particles_look_the_same_in_the_volume(shoot, particles, environment, pixels):
    sharp = shoot(particles, pixels=10**9, environment=environment)
    coarse = shoot(particles, pixels=pixels, environment=environment)
    without = shoot(pixels=0, environment=environment)
    assert 0 < np.abs(sharp - coarse).mean() < np.abs(sharp - without).mean() / 8
    assert (coarse == shoot(particles, pixels=pixels, environment=environment)).all()


def test_the_volume_shows_over_the_real_room(shoot):
    view = replace(VIEW, clear_background=True)
    sharp, coarse = (shoot(cloud(alpha=0.3), pixels=n, view=view) for n in (10**9, 0))
    assert coarse[..., 3].max() > 150 and np.abs(sharp - coarse).mean() < 1.5


def test_what_is_before_the_volume_keeps_its_edge_and_what_is_behind_is_covered(shoot):
    post, wall = quad((0, 1, 0, 1), size=(0.1, 9, 1)), quad((0, 0, 0, 1), size=(99, 99, 1))
    things = replace(post, position=(0, 0, 3)), replace(wall, position=(0, 0, -6))
    alone = shoot(*things, pixels=0)[48, :96, :3]
    row = shoot(*things, cloud(additive=True), pixels=0)[48, :96, :3]
    on_post = alone[:, 1] == 255
    assert on_post.sum() > 2 and (row[on_post] == (0, 255, 0)).all()
    assert (row[40:56][alone[40:56, 1] == 0, 0] > 100).all()


@pytest.mark.parametrize(("count", "pixels"), [(40, 5000), (2000, 0)])
def test_small_particles_stay_sharp_beside_large_ones(shoot, count, pixels):
    sparks = replace(cloud(alpha=1, radius=0.04, count=count, additive=True), position=(0, 2, 0))
    smoke = replace(cloud(radius=0.7, count=200, extent=(1, 0, 0)), position=(0, -1.5, 0))
    sharp, mixed = (shoot(sparks, smoke, pixels=n) for n in (10**9, pixels))
    assert sharp[:48, :, 0].max() > 150
    assert (sharp[:48] == mixed[:48]).all() and (sharp[48:] != mixed[48:]).any()


@pytest.mark.parametrize(("most", "pixels"), [(1000, 10**9), (emitters.MOST_QUADS, 0)])
def test_a_thinned_cloud_is_as_bright(shoot, monkeypatch, most, pixels):
    def light(picture):
        return ((picture[..., 0] / 255) ** 2.2).sum()

    dust = {"radius": 0.1, "additive": True}
    few = shoot(cloud(alpha=0.25, count=800, **dust), pixels=10**9)
    monkeypatch.setattr(emitters, "MOST_QUADS", most)
    many = shoot(cloud(alpha=0.01, count=20_000, **dust), pixels=pixels)
    assert light(many) == approx(light(few), rel=0.15)


def test_a_small_emitter_is_not_thinned_for_a_large_one(shoot, monkeypatch):
    monkeypatch.setattr(emitters, "MOST_QUADS", 1000)
    sparks = replace(cloud(alpha=1, radius=0.04), key=1, position=(0, 2, 0))
    flood = replace(cloud(radius=0.04, count=100_000), position=(0, -2, 0))
    assert (shoot(sparks, pixels=10**9)[:48] == shoot(sparks, flood, pixels=10**9)[:48]).all()
