"""Screenshots at a fixed time. `UPDATE_PICTURES=1` saves new ones; look before committing."""

import os
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageFilter

from tests.xr.render.studio import make_scene, quad, texture, view_of
from worldbridge.cache.formats.fonts import font_for
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Ambient, Environment, Fog, Sky, Weather
from worldbridge.scene_sync.components.visuals import Emitter, Light, Shape, Text
from worldbridge.scene_sync.graph.frame import FrameState

DAY = Environment(Sky(hour=10, clouds=0.4), Ambient((0, 0, 0), from_sky=0.7))
NIGHT = replace(DAY, sky=Sky(hour=23))
GROUND = Entity(geometry=Shape("plane"), size=(400, 1, 400), colour=(0.3, 0.35, 0.25, 1))
PANORAMA = AssetRef("panorama", "sky")
BALLS = [
    Entity(
        geometry=Shape("sphere"),
        position=(1.2 * column - 1.8, 0.5 + 1.1 * metallic, 0),
        colour=(0.9, 0.55, 0.2, 1),
        material=Material(metallic=metallic, roughness=column / 3),
    )
    for column in range(4)
    for metallic in (0, 1)
]
POSTS = [
    Entity(geometry=Shape("box"), size=(1, 8, 1), position=(n % 2 * 6 - 3, 4, -4 * n))
    for n in range(12)
]
SPRAY = Emitter(
    200, 1.4, polar=(0, 0.35), speed=6, acceleration=(0, -9.8, 0), radii=(0.03, 0.06, 0.02)
)
FIRE = ((1, 0.9, 0.3, 1), (1, 0.3, 0, 0.8), (0.5, 0, 0, 0))
WATER = Material(colour=(0.01, 0.08, 0.12, 0.8), roughness=0.06, waves=1.5, alpha_mode="blend")
SCENES = {
    "materials": ([GROUND, *BALLS], DAY),
    "dusk": ([GROUND, *POSTS], replace(DAY, sky=Sky(hour=17.6, clouds=0.5))),
    "night": ([GROUND, *BALLS[::2], Entity(position=(0, 2, 1), light=Light(intensity=6))], NIGHT),
    "skybox": (BALLS, replace(DAY, sky=Sky((1, 1, 1), PANORAMA))),
    "haze": ([GROUND, *POSTS], replace(DAY, fog=Fog((0.8, 0.8, 0.9), 0.2, 0, 0.6, sky_blend=1))),
    "water": ([replace(GROUND, colour=(1, 1, 1, 1), material=WATER)], DAY),
    "particles": (
        [
            Entity(position=(-1.2, 0, 0), emitter=replace(SPRAY, colours=FIRE, additive=True)),
            Entity(position=(1.2, 0, 0), emitter=replace(SPRAY, count=15, streak=0.5)),
        ],
        Environment(),
    ),
    "rain": ([], Environment(Sky((0.02, 0.02, 0.03)), weather=Weather("rain", 1))),
    "snow": ([], Environment(Sky((0.02, 0.02, 0.03)), weather=Weather("snow", 1))),
}


@pytest.mark.parametrize("name", SCENES)
def test_picture(studio, name):
    entities, environment = SCENES[name]
    stripes = np.random.default_rng(0).integers(30, 255, (4, 12, 3)).repeat(32, 0).repeat(21, 1)
    scene = make_scene(*entities, environment=environment, assets={PANORAMA: texture(stripes)})
    view = view_of((0, 1.5, 4), (0, 1.3, 0), (240, 160))
    taken = Image.fromarray(studio.shoot(scene, view, FrameState(5.0))[..., :3].astype(np.uint8))
    path = Path(__file__).with_name("expected") / f"{name}.png"
    if os.environ.get("UPDATE_PICTURES"):
        taken.save(path, optimize=True)
    # Drivers place samples and round differently, which a slight blur forgives.
    a, b = (np.asarray(i.filter(ImageFilter.BoxBlur(1)), int) for i in (taken, Image.open(path)))
    assert (np.abs(a - b).max(axis=2) > 10).mean() < 0.005


def lettering(studio, words, distance=2):
    panel = replace(
        quad(size=(4, 1, 1)), text=Text(words, 0.8, align="centre", vertical_align="centre")
    )
    return studio.shoot(make_scene(panel), view_of((0, 0, distance), size=(300, 100), fov=30))[
        ..., 0
    ]


def test_text_has_sharp_edges_even_from_close_by(studio):
    pixels = lettering(studio, "H", distance=0.9)
    assert (pixels > 240).sum() > 5 * ((pixels > 15) & (pixels <= 240)).sum() > 0


@pytest.mark.parametrize("words", ["Grüße", "Привет", "Γειά", "שלום", "مرحبا", "नमस्ते", "สวัสดี"])
def test_text_in_each_script_has_glyphs_of_its_own(studio, words):
    if not font_for(words[0]).has(words[0]):
        pytest.skip("no font here has this script")
    pixels = lettering(studio, words)
    assert (pixels > 200).sum() > 300
    assert (pixels != lettering(studio, "\U000f0000" * len(words))).any()


def test_right_to_left_text_starts_on_the_right(studio):
    if not font_for("ש").has("ש"):
        pytest.skip("no font here has Hebrew")
    left, right = np.hsplit(lettering(studio, "ש    י"), 2)
    assert right.sum() > 2 * left.sum()
