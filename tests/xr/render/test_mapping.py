"""Overte's cropped images, mapping modes and text effects, from an export to the picture."""

import json
import math

import numpy as np
import pytest

from tests.scene_sync.overte.worlds import Opened, entity, id_of
from tests.xr.render.studio import make_scene, texture, view_of
from worldbridge.cache.types.material import Material
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import primitives

COLOURS = {"R": (255, 0, 0), "G": (0, 255, 0), "B": (0, 0, 255), "W": (255, 255, 255)}
QUARTERS = np.array([list(COLOURS.values())]).reshape(2, 2, 3).repeat(20, 0).repeat(30, 1)
"""60 × 40 pixels: red and green, over blue and white."""
FRONT, ABOVE, SIDE = (0, 0, 100), (0, 100, 0.01), (100, 0, 0)
QUARTER_TURN = [0, 0, 1, 1]


def picture(studio, *entities, at=FRONT, side=32):
    """The two metres around the origin."""
    model = model_of((primitives.mesh_of(Shape("box")), Material()))
    model.parts["matrix"][0] = [(-3, 0, 0, 7), (0, 5, 0, 0), (0, 0, -1, 0)]
    model.parts["bounds"][0] = [(5.5, -2.5, -0.5), (8.5, 2.5, 0.5)]
    assets = {
        AssetRef("atp:/quarters.png", "colour"): texture(QUARTERS),
        AssetRef("atp:/box.glb"): model,
    }
    world = Opened(*entities)
    assert not world.warnings
    scene = make_scene(*world.publisher.entities.values(), assets=assets)
    view = view_of(at, size=(side, side), fov=2 * math.degrees(math.atan(1 / 99)))
    return studio.shoot(scene, view)[..., :3]


def quarters(pixels):
    """The colour in the middle of each quarter, in reading order."""
    names = [
        next((name for name, colour in COLOURS.items() if np.abs(pixel - colour).max() < 30), "?")
        for pixel in pixels[8::16, 8::16].reshape(4, 3)
    ]
    return "".join(names)


@pytest.mark.parametrize(
    ("area", "shown"),
    [
        ({}, "RGBW"),
        ({"x": 30, "y": 0, "width": 30, "height": 20}, "GGGG"),
        ({"x": 0, "y": 20, "width": 60, "height": 20}, "BWBW"),
        ({"x": 0, "y": 20, "width": 30, "height": 0}, "RRBB"),
    ],
)
def test_a_sub_image_is_in_the_pixels_of_the_original(studio, area, shown):
    look = {"emissive": True, "keepAspectRatio": False, "dimensions": [2, 2, 0.01]}
    image = entity("it", "Image", imageURL="quarters.png", subImage=area, **look)
    assert quarters(picture(studio, image)) == shown


def coated(kind, mode, **properties):
    data = {"unlit": True, "albedo": [1, 1, 1], "albedoMap": "quarters.png"}
    return (
        entity("it", kind, dimensions=[2, 2, 2], modelURL="box.glb"),
        entity(
            "coat",
            "Material",
            parentID=id_of("it"),
            materialURL="materialData",
            materialData=json.dumps({"materials": [data]}),
            materialMappingMode=mode,
            **{"dimensions": [2, 2, 2]} | properties,
        ),
    )


@pytest.mark.parametrize("kind", ["Box", "Sphere", "Model"])
@pytest.mark.parametrize(
    ("placing", "shown"),
    [
        ({}, "BWRG"),  # v grows with y
        ({"position": [1, 0, 0]}, "WBGR"),
        ({"position": [1, 1, 0], "dimensions": [4, 4, 1]}, "RRRR"),
        ({"rotation": QUARTER_TURN}, "WGBR"),
    ],
)
def test_a_projected_material_is_cast_from_its_own_box(studio, kind, placing, shown):
    assert quarters(picture(studio, *coated(kind, "projected", **placing))) == shown


@pytest.mark.parametrize("kind", ["Box", "Model"])
@pytest.mark.parametrize(("at", "shown"), [(FRONT, "GRWB"), (ABOVE, "GRWB"), (SIDE, "GRWB")])
def test_a_triplanar_material_lies_on_every_side(studio, kind, at, shown):
    entities = coated(kind, "triplanar", materialMappingScale=[0.5, 0.5])
    assert quarters(picture(studio, *entities, at=at)) == shown


def test_a_triplanar_material_blends_round_a_curve(studio):
    # Here the front shows red, and the side green. They meet at 45 degrees.
    ball = coated("Sphere", "triplanar", materialMappingScale=[0.5, 0.5])
    row = picture(studio, *ball, side=64)[28, 34:63]
    assert row[0].tolist() == [255, 0, 0] and row[-1, 1] > 230
    assert np.abs(row[20] - (188, 188, 0)).max() < 25


def lettered(studio, effect):
    """Where a white bar, and its red effect, are."""
    words = {"text": "I", "lineHeight": 2, "alignment": "center", "dimensions": [2, 2, 0.01]}
    style = {"textEffect": effect, "textEffectColor": [255, 0, 0], "textEffectThickness": 0.3}
    pixels = picture(studio, entity("sign", "Text", **words, **style), side=64) > 188
    return pixels.all(axis=2), pixels[..., 0] & ~pixels[..., 1]


def test_text_effects(studio):
    letter, nothing = lettered(studio, "none")
    assert letter.any() and not nothing.any()
    middle = np.flatnonzero(letter[32])
    fill, outline = lettered(studio, "outline fill")
    assert (fill == letter).mean() > 0.99
    assert np.flatnonzero(outline[32])[[0, -1]] - middle[[0, -1]] == pytest.approx((-6, 6), abs=1)
    fill, ring = lettered(studio, "outline")
    assert not fill.any() and not ring[32, middle[1:-1]].any()
    assert (ring == outline).mean() > 0.97
    fill, shadow = lettered(studio, "shadow")
    assert (fill == letter).mean() > 0.99
    assert np.argwhere(shadow).max(0) - np.argwhere(letter).max(0) == pytest.approx((8, 8), abs=1)
