"""Pixels whose right value can be worked out by hand."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from tests.cache.kit import Gltf
from tests.xr.render.studio import DARK, UNLIT, make_scene, quad, texture, view_of
from worldbridge.base import maths
from worldbridge.cache.types.material import Material, TextureUse, to_linear
from worldbridge.cache.types.reference import AssetRef
from worldbridge.cache.types.texture import srgb_bytes
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Ambient, Fog, Sky
from worldbridge.scene_sync.components.visuals import Light, ModelRef, Playback, Shape
from worldbridge.scene_sync.graph.frame import DECAL_VERTEX, DecalBatch, FrameState

MATTE = Material(roughness=1, reflectance=0)
GREY = (0.5, 0.5, 0.5, 1)
IMAGE = AssetRef("image", "colour")


def encoded(*linear, within=2):
    return pytest.approx(tuple(srgb_bytes((linear * 3)[:3]).tolist()), abs=within)


@pytest.mark.parametrize("tone_map", ["none", "neutral", "aces"])
def test_unlit_colours_reach_the_picture_unchanged(studio, tone_map):
    colour = (*(to_linear(byte / 255) for byte in (200, 128, 7)), 1)
    scene = make_scene(quad(colour), environment=replace(DARK, tone_map=tone_map, exposure=3))
    assert studio.middle(scene) == (200, 128, 7)


@pytest.mark.parametrize(
    ("light", "brightness"),
    [
        (Light("directional", intensity=math.pi), 0.5),
        (Light("directional", intensity=math.pi, direction=(0, -(3**0.5), -1)), 0.25),
        (Light("point", intensity=4 * math.pi, range=100), 0.5),
        (Light("point", intensity=4 * math.pi, range=1.9), 0),
        (Light("spot", intensity=4 * math.pi, range=100, inner_angle=0.3), 0.5),
        (Light("spot", intensity=4 * math.pi, direction=(1, 0, -0.5)), 0),
    ],
)
def test_each_light_gives_its_photometric_value(studio, light, brightness):
    scene = make_scene(quad(GREY, MATTE), Entity(position=(0, 0, 2), light=light))
    assert studio.middle(scene) == encoded(brightness)


def test_hundreds_of_lights_each_light_their_own_patch(studio):
    places = [(x, y) for x in range(-20, 20, 2) for y in range(-20, 20, 2)]
    lamp = Light(intensity=math.pi / 4, range=0.99)
    lamps = [Entity(position=(x + 1, y + 1, 0.5), light=lamp) for x, y in places]
    scene = make_scene(quad(GREY, MATTE, (40, 40, 1)), *lamps)
    patches = studio.shoot(scene, view_of((0, 0, 20), size=(180, 180), fov=90))[4::9, 4::9, 0]
    assert patches.shape == (20, 20)
    assert np.abs(patches - srgb_bytes([0.5 * (1 - (0.5 / 0.99) ** 4) ** 2] * 3)[0]).max() <= 3


def test_the_sky_lights_a_matte_surface_as_brightly_as_itself(studio):
    environment = replace(DARK, sky=Sky((0.8, 0.4, 0.2)), ambient=Ambient((0, 0, 0), from_sky=1))
    assert studio.middle(make_scene(quad(GREY, MATTE), environment=environment)) == encoded(
        0.4, 0.2, 0.1
    )


def test_a_tint_colours_the_skys_light_and_not_the_sky(studio):
    ambient = Ambient((0, 0, 0), from_sky=0.5, tint=(1, 0.5, 0))
    environment = replace(DARK, sky=Sky((0.8, 0.8, 0.8)), ambient=ambient)
    pixels = studio.shoot(make_scene(quad(GREY, MATTE, (1, 1, 1)), environment=environment))
    assert tuple(pixels[16, 16, :3]) == encoded(0.2, 0.1, 0)
    assert tuple(pixels[0, 0, :3]) == encoded(0.8)


@pytest.mark.parametrize(("alpha", "result"), [(1, (0, 1, 0)), (0.5, (0.5, 0.5, 0))])
def test_a_blended_mesh_hides_its_own_back_only_where_it_is_opaque(studio, alpha, result):
    file = Gltf()
    material = file.add("materials", alphaMode="BLEND", extensions={"KHR_materials_unlit": {}})
    layers = [[(-2, -1, z), (2, -1, z), (0, 2, z)] for z in (0.5, 0)]  # the front comes first
    colours = file.accessor([(0, 1, 0, alpha)] * 3 + [(1, 0, 0, 1)] * 3)
    model = file.show(layers[0] + layers[1], {"COLOR_0": colours}, material=material).load()
    ref = AssetRef("layers")
    scene = make_scene(Entity(geometry=ModelRef(ref)), assets={ref: model})
    assert studio.middle(scene) == encoded(*result)


@pytest.mark.parametrize(
    ("mode", "alpha", "result"),
    [
        ("opaque", 0.25, 0.4),
        ("mask", 0.25, 0.2),
        ("mask", 0.5, 0.4),
        ("mask", 0.75, 0.4),
        ("blend", 0.25, 0.25),
        ("add", 0.5, 0.4),
        ("multiply", 1, 0.08),
    ],
)
def test_each_alpha_mode(studio, mode, alpha, result):
    front = quad((0.4, 0.4, 0.4, alpha), replace(UNLIT, alpha_mode=mode), position=(0, 0, 0.1))
    assert studio.middle(make_scene(front, quad((0.2, 0.2, 0.2, 1)))) == encoded(result)


@pytest.mark.parametrize(("alpha", "cutoff", "value"), [(0, 0, 255), (255, 1, 255), (255, 1.1, 0)])
def test_alpha_that_equals_the_cutoff_is_opaque(studio, alpha, cutoff, value):
    material = replace(UNLIT, alpha_mode="mask", alpha_cutoff=cutoff, colour_map=TextureUse(IMAGE))
    scene = make_scene(quad(material=material), assets={IMAGE: texture([[(255, 255, 255, alpha)]])})
    assert studio.middle(scene) == (value,) * 3


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize("shape", [(1, 256), (1, 80), (4, 300), (8, 8), (50, 50)])
def test_each_swatch_of_a_palette_keeps_its_colour(studio, shape, sharp):
    chance = np.random.default_rng(0)
    pixels = chance.integers(0, 256, (99, 3))[chance.integers(0, 99, shape)]
    image, row = texture(pixels, sharp=sharp), shape[0] // 2
    for column in (2, 5):
        centre = 0, 0, (column + 0.5) / shape[1], 0, 0, (row + 0.5) / shape[0]
        material = replace(UNLIT, colour_map=TextureUse(IMAGE, transform=centre, nearest=sharp))
        scene = make_scene(quad(material=material), assets={IMAGE: image})
        assert studio.middle(scene) == pytest.approx(tuple(pixels[row, column]), abs=1)


@pytest.mark.parametrize(("time", "value"), [(0.99, 255), (1.0, 0)])
def test_a_stepped_clip_holds_each_pose_until_its_next_key(studio, time, value):
    file = Gltf(materials=[{"extensions": {"KHR_materials_unlit": {}}}])
    file.show([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], material=0)
    keys = {"input": file.accessor([0, 1, 2]), "output": file.accessor(np.eye(3, k=-1) * 9)}
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    file.add("animations", samplers=[keys | {"interpolation": "STEP"}], channels=[channel])
    ref = AssetRef("model")
    scene = make_scene(
        Entity(geometry=ModelRef(ref), playback=Playback()), assets={ref: file.load()}
    )
    assert studio.middle(scene, state=FrameState(time)) == (value,) * 3


def test_many_blended_layers_are_drawn_from_the_back(studio):
    glass = replace(UNLIT, alpha_mode="blend")
    order = np.random.default_rng(0).permutation(40).tolist()
    layers = [quad((n == 39, n == 38, 0, 0.5), glass, position=(0, 0, n / 100)) for n in order]
    assert studio.middle(make_scene(*layers, quad((0, 0, 1, 1), position=(0, 0, -1)))) == encoded(
        0.5, 0.25, 0
    )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("double_sided", [False, True])
def test_only_a_double_sided_back_shows_and_mirroring_keeps_the_front(
    studio, mirrored, double_sided
):
    suns = [
        Entity(light=Light("directional", intensity=math.pi, direction=(0, 0, z))) for z in (-1, 1)
    ]
    material = replace(MATTE, double_sided=double_sided)
    scene = make_scene(quad(GREY, material, scale=(-1 if mirrored else 1, 1, 1)), *suns)
    assert studio.middle(scene) == encoded(0.5)
    assert studio.middle(scene, view_of((0, 0, -2))) == encoded(0.5 * double_sided)


def test_fog_is_exponential_in_distance(studio):
    environment = replace(DARK, fog=Fog((0, 0, 1), density=math.log(2) / 2))
    assert studio.middle(make_scene(quad((1, 0, 0, 1)), environment=environment)) == encoded(
        0.5, 0, 0.5
    )


@pytest.mark.parametrize("side", [64, 512])
def test_a_texture_is_upright_whether_or_not_it_is_compressed(studio, side):
    corners = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (128, 128, 128)]])
    image = texture(corners.repeat(side // 2, 0).repeat(side // 2, 1))
    assert (image.format == "bc7") == (side > 256)
    scene = make_scene(
        quad(material=replace(UNLIT, colour_map=TextureUse(IMAGE))), assets={IMAGE: image}
    )
    np.testing.assert_allclose(studio.shoot(scene)[9::13, 9::13, :3], corners, atol=2)


@pytest.mark.parametrize(("wrap", "value"), [("repeat", 0), ("clamp", 255), ("mirror", 255)])
def test_wrapping(studio, wrap, value):
    use = TextureUse(IMAGE, transform=(0, 0, 1.25, 0, 1, 0), wrap=(wrap, "repeat"))
    image = texture([[(0, 0, 0), (255, 255, 255)]], sharp=True)
    scene = make_scene(quad(material=replace(UNLIT, colour_map=use)), assets={IMAGE: image})
    assert studio.middle(scene) == (value,) * 3


@pytest.mark.parametrize(
    ("texel", "towards"), [((218, 128, 218), (1, 0, 1)), ((128, 218, 218), (0, 1, 1))]
)
def test_a_normal_map_leans_right_for_red_and_up_for_green(studio, texel, towards):
    sun = Entity(light=Light("directional", intensity=math.pi, direction=maths.scaled(towards, -1)))
    bumpy = quad(GREY, replace(MATTE, normal_map=TextureUse(IMAGE)))
    assert studio.middle(
        make_scene(bumpy, sun, assets={IMAGE: texture([[texel]], srgb=False)})
    ) == encoded(0.5)


def test_occlusion_dims_ambient_light_and_emission_adds_to_it(studio):
    shade = AssetRef("shade", "data")
    material = replace(
        MATTE,
        occlusion_map=TextureUse(shade),
        emissive=(0.25, 0.25, 0),
        emissive_map=TextureUse(IMAGE),
    )
    assets = {shade: texture([[(128, 0, 0)]], srgb=False), IMAGE: texture([[(255, 0, 255)]])}
    scene = make_scene(
        quad(GREY, material), environment=replace(DARK, ambient=Ambient((1, 1, 1))), assets=assets
    )
    assert studio.middle(scene) == encoded(0.5, 0.25, 0.25)


@pytest.mark.parametrize("distance", [2, 15, 60])
def test_each_cascade_shadows_what_is_behind_a_caster_and_nothing_else(studio, distance):
    sun = Entity(
        light=Light("directional", intensity=math.pi * 2**0.5, direction=(-1, 0, -1), shadows=True)
    )
    caster = Entity(geometry=Shape("box"), position=(30, 0, 30))
    scene = make_scene(quad(GREY, MATTE, (9, 9, 1)), caster, sun)
    assert studio.middle(scene, view_of((0, 0, distance), fov=2)) == (0, 0, 0)
    lit = studio.shoot(scene, view_of((0, 2.5, distance), (0, 2.5, 0), fov=2))
    assert np.abs(lit[..., 0] - 188).max() <= 2


@pytest.mark.parametrize(("away", "shaded"), [(300, True), (6000, False)])
def test_a_ball_that_stands_for_the_sun_casts_no_shadow(studio, away, shaded):
    sun = Entity(light=Light("directional", intensity=3, direction=(-1, 0, -1), shadows=True))
    ball = Entity(geometry=Shape("sphere"), position=(away, 0, away), size=(200, 200, 200))
    scene = make_scene(quad(GREY, MATTE, (9, 9, 1)), ball, sun)
    assert (studio.middle(scene, view_of(fov=2)) == (0, 0, 0)) == shaded


def test_an_intangible_entity_casts_a_shadow_until_it_is_told_not_to(studio):
    sun = Entity(light=Light("directional", intensity=3, direction=(-1, 0, -1), shadows=True))
    scene, view = make_scene(quad(GREY, MATTE, (9, 9, 1)), sun), view_of(fov=2)
    caster = scene.add_local(Entity(geometry=Shape("box"), position=(3, 0, 3)), tangible=False)
    scene.update()
    assert studio.middle(scene, view) == (0, 0, 0)
    scene.write(caster, no_shadow=True)
    scene.update()
    assert min(studio.middle(scene, view)) > 100


@pytest.mark.parametrize("distance", [0.3, 300])
def test_a_decal_covers_its_receiver_in_both_eyes_and_fades(studio, distance):
    vertices = np.zeros(3, DECAL_VERTEX)
    vertices["position"] = (-50, -50, 0), (50, -50, 0), (0, 50, 0)
    vertices["uv"], vertices["colour"], vertices["fade"] = 0.5, (0, 0, 0, 255), (1, 3)
    batch = DecalBatch(vertices, (0, 0, 0), texture([[(255, 255, 255)]]))
    scene, view = (
        make_scene(quad(size=(200, 200, 1))),
        view_of((distance, 0, distance), fov=3, stereo=True),
    )
    assert not studio.shoot(scene, view, FrameState(decals=batch))[..., :3].any()
    assert studio.middle(scene, view, FrameState(2.0, decals=batch)) == encoded(0.5)


def test_what_is_on_top_shows_through_walls_and_the_fade(studio):
    label = quad((1, 0, 0, 1), replace(UNLIT, on_top=True), (1, 1, 1), position=(0, 0, -1))
    pixels = studio.shoot(make_scene(quad(), label), state=FrameState(fade=1))
    assert pixels[16, 16, :3].tolist() == [255, 0, 0]
    assert not pixels[4, 4, :3].any()


def test_a_clear_background_is_transparent(studio):
    scene = make_scene(quad(size=(1, 1, 1)), environment=replace(DARK, sky=Sky(hour=12)))
    pixels = studio.shoot(scene, replace(view_of(), clear_background=True))
    assert (pixels[0, 0].tolist(), pixels[16, 16].tolist()) == ([0] * 4, [255] * 4)


def test_an_entitys_glow_scales_its_emission_and_its_light(studio):
    scene = make_scene(quad((0, 0, 0, 1), replace(MATTE, emissive=(0.25, 0.125, 0))))
    scene.write(0, glow=(2, 1))
    scene.update()
    assert studio.middle(scene) == encoded(0.5, 0.25, 0)
    for kind in ("point", "directional"):
        dim, bright = (
            make_scene(quad(GREY, MATTE), Entity(position=(0, 0, 1), light=light))
            for intensity in (0.5, 1.5)
            for light in [Light(kind, intensity=intensity, direction=(0, 0, -1))]
        )
        expected, before = studio.middle(bright), studio.middle(dim)
        dim.write(1, glow=(1, 3))
        dim.update()
        assert before != studio.middle(dim) == expected


def test_sorting_spots_into_cells_loses_none_of_their_light(studio, monkeypatch):
    chance = np.random.default_rng(1)
    spots = [
        Entity(
            position=(*chance.uniform(-20, 20, 2).tolist(), chance.uniform(1, 12)),
            light=Light(
                "spot",
                intensity=60,
                direction=(*chance.uniform(-1, 1, 2).tolist(), -0.7),
                range=40,
                outer_angle=chance.uniform(0.1, 1.5),
            ),
        )
        for _ in range(12)
    ]
    things, view = (quad(GREY, MATTE, (60, 60, 1)), *spots), view_of((0, 0, 30), size=(64, 64))
    in_cells = studio.shoot(make_scene(*things), view)
    monkeypatch.setattr("worldbridge.xr.render.passes.lights.WORTH_CLUSTERING", 99)
    assert in_cells[..., 0].mean() > 30
    assert np.abs(in_cells - studio.shoot(make_scene(*things), view)).max() <= 1
