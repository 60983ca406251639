"""Several scenes in a frame, and the meshes and textures that they share."""

import numpy as np
import pytest
from msgspec.structs import replace

from tests.xr.render.studio import DARK, UNLIT, gl_calls, make_scene, quad, texture, view_of
from worldbridge.base.budget import NOTHING, Budget
from worldbridge.base.pose import Rig
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.environment import Sky
from worldbridge.scene_sync.components.visuals import Emitter, Light, ModelRef
from worldbridge.scene_sync.graph.frame import FrameState, Layer
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.xr.offscreen import settled_pixels

RED, GREEN = (1, 0, 0, 1), (0, 1, 0, 1)


def tile(colour, spare_vertices=0, side=64):
    """A textured square."""
    corners = np.zeros((4 + spare_vertices, 3))
    corners[:4, :2] = (-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)
    material = Material(unlit=True, colour_map=TextureUse(0))
    image = texture(np.full((side, side, 3), colour))
    return model_of((make_mesh(corners, (0, 1, 2, 0, 2, 3)), material), textures=(image,))


def showing(*models):
    """The first model is in the middle of the view."""
    assets = {AssetRef(str(n)): model for n, model in enumerate(models)}
    things = (Entity(geometry=ModelRef(r), position=(9 * n, 0, 0)) for n, r in enumerate(assets))
    return make_scene(*things, assets=assets)


def layers(*scenes):
    return [Layer(scene, FrameState()) for scene in scenes]


def middle(picture):
    return tuple(picture.read()[16, 16, :3].tolist())


def step(renderer, *scenes):
    """Draws a frame whose uploads stop at the first step that sends bytes."""
    budget = Budget(1e-9)
    budget.grant = lambda _: 60.0
    return renderer.draw(layers(*scenes), view_of(), budget)


@pytest.fixture
def renderer(studio):
    studio.renderer.keep_only()
    return studio.renderer


def test_layers_have_their_own_rigs_and_share_the_depth_buffer(renderer):
    far_away = Rig((500.0, 0.0, 0.0), scale=10.0)
    wall = quad(RED, size=(10, 20, 1), position=(495, 0, 0))
    card = quad(GREEN, size=(2, 0.5, 1), position=(0, 0, -0.2))
    world, overlay = Layer(make_scene(wall), FrameState(rig=far_away)), *layers(make_scene(card))
    pixels = settled_pixels(renderer, [world, overlay], view_of())[..., :3].tolist()
    assert [pixels[16][8], pixels[16][24], pixels[4][24]] == [[255, 0, 0], [0, 255, 0], [0, 0, 0]]


def test_an_overlay_leaves_the_worlds_sky_lights_and_particles_as_they_were(renderer):
    def lit(colour, x, hour):
        lamps = [Entity(light=Light(colour=colour), position=(x, 0, 1))] * 6
        smoke = Entity(emitter=Emitter(colours=((*colour, 1),) * 3), position=(x, 0, 0.5))
        sky = replace(DARK, sky=Sky(hour=hour), ambient=replace(DARK.ambient, from_sky=1.0))
        return make_scene(quad(material=None, position=(x, 0, 0)), smoke, *lamps, environment=sky)

    world, elsewhere = lit((0.1, 0, 0), 0, 12.0), lit((0, 0.1, 0), 50, 0.0)
    alone = settled_pixels(renderer, layers(world), view_of())
    for scenes in ((world, elsewhere), (world, elsewhere), (world,)):
        assert np.array_equal(settled_pixels(renderer, layers(*scenes), view_of()), alone)


def test_an_overlay_that_is_empty_or_emptied_costs_no_gl_call(renderer):
    world, overlay = make_scene(quad(RED)), Scene()

    def calls(*scenes):
        for _ in range(2):
            settled_pixels(renderer, layers(*scenes), view_of())
        return gl_calls(lambda: renderer.draw(layers(*scenes), view_of()))

    alone = calls(world)
    assert gl_calls(lambda: renderer.draw(layers(world, overlay), view_of())) == alone
    slot = overlay.add_local(quad(GREEN, replace(UNLIT, on_top=True)))
    overlay.update()
    assert len(calls(world, overlay)) > len(alone)
    overlay.remove_local(slot)
    overlay.update()
    assert calls(world, overlay) == alone


def test_what_two_scenes_share_is_uploaded_once_and_outlives_either(renderer):
    shared = tile((200, 100, 50))
    first, second = showing(shared, tile((0, 0, 255))), showing(shared)
    settled_pixels(renderer, layers(first), view_of())
    assert middle(step(renderer, second)) == (200, 100, 50)
    assert middle(renderer.draw(layers(first), view_of(), NOTHING)) == (200, 100, 50)
    renderer.keep_only(second)
    assert middle(renderer.draw(layers(second), view_of(), NOTHING)) == (200, 100, 50)


def test_memory_goes_back_after_each_visit_however_far_its_uploads_got(renderer):
    overlay = make_scene(quad(GREEN, position=(9, 0, 0)))
    settled_pixels(renderer, layers(Scene(), overlay), view_of())
    renderer.keep_only(overlay)
    models, before = (tile((9, 99, 9), side=256), tile((9, 9, 9), 1_200_000)), renderer.memory
    for steps in range(0, 20, 3):
        world = showing(*models)
        for _ in range(steps):
            step(renderer, world, overlay)
        renderer.keep_only(overlay)
        assert (renderer.memory, renderer.pending) == (before, False)
    pixels = settled_pixels(renderer, layers(showing(*models), overlay), view_of())
    assert pixels[16, 16, :3] == pytest.approx((9, 99, 9), abs=1)
    assert renderer.memory > before + (20 << 20)
    renderer.keep_only(overlay)
    assert renderer.memory == before
    aside = view_of((9, 0, 2), (9, 0, 0))
    assert middle(renderer.draw(layers(overlay), aside, NOTHING)) == (0, 255, 0)


@pytest.mark.parametrize("steps", range(1, 12, 2))
def test_a_texture_whose_upload_was_abandoned_arrives_whole_for_its_other_user(renderer, steps):
    model = tile((200, 100, 50))
    sky = replace(DARK, sky=Sky(colour=(1, 1, 1), texture=(ref := AssetRef("sky", "colour"))))
    leaving, staying = showing(model), make_scene(environment=sky, assets={ref: model.textures[0]})
    for _ in range(steps):
        step(renderer, leaving)
    renderer.draw(layers(staying), view_of(), NOTHING)
    renderer.keep_only(staying)
    pixels = settled_pixels(renderer, layers(staying), view_of())
    assert pixels[16, 16, :3] == pytest.approx((200, 100, 50), abs=1)


def test_an_overlays_models_do_not_wait_for_the_worlds(renderer):
    world = showing(*(tile((n, 0, 0)) for n in range(12)))
    overlay = make_scene(quad(GREEN, replace(UNLIT, on_top=True)))
    step(renderer, world)
    seen = [middle(step(renderer, world, overlay)) for _ in range(25)]
    assert seen[-1] == (0, 255, 0) and renderer.pending
