"""An entity's old model stays until its new one is whole."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import scene_of, sync
from worldbridge.base.pose import Pose
from worldbridge.cache.types.material import Material, TextureUse
from worldbridge.cache.types.mesh import make_mesh
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.core.hud.captions import label
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.scene import Scene

IMAGE = AssetRef("file:///skin.png", "colour")


def version(number, url="file:///part.glb"):
    return AssetRef(url, version=str(number))


def model(triangles=1, material=None):
    return model_of((make_mesh(np.eye(3), [0, 1, 2] * triangles), material or Material()))


def change(scene, publisher, ref, key=0):
    publisher.replace([Entity(key=key, geometry=ModelRef(ref))])
    sync(publisher, scene)


def provide(scene, ref, asset, **options):
    scene.assets.provide(ref, asset, **options)
    scene.update()
    return scene.renderables.of(0).asset


def replacing():
    """A scene that shows version 0, and waits for version 1."""
    scene, publisher = scene_of(Entity(geometry=ModelRef(version(0))))
    provide(scene, version(0), model())
    change(scene, publisher, version(1))
    return scene, publisher


def test_the_old_model_stays_until_the_new_one_can_collide_and_its_images_have_an_answer():
    scene, _ = replacing()
    large = model(30_000, Material(colour_map=TextureUse(IMAGE)))
    assert provide(scene, version(1), large) == version(0)
    scene.assets.fail(IMAGE)
    assert provide(scene, version(1), large, rough=True) == version(0)
    assert scene.renderables.of(0).solid
    assert provide(scene, version(1), large) == version(1)
    assert set(scene.assets.owners) == {version(1), IMAGE}


def test_a_version_that_is_loading_is_finished_first_but_another_file_does_not_wait():
    scene, publisher = replacing()
    for number in (2, 3):
        change(scene, publisher, version(number))
    assert set(scene.assets.owners) == {version(0), version(1)}
    assert provide(scene, version(1), model()) == version(1)
    assert set(scene.assets.owners) == {version(1), version(3)}
    change(scene, publisher, other := version(0, "file:///other.glb"))
    assert set(scene.assets.owners) == {version(1), other}


def test_an_entity_that_takes_over_a_slot_does_not_show_the_last_ones_model():
    scene, publisher = replacing()
    change(scene, publisher, version(2), key=7)
    assert not scene.renderables.of(scene.slots[7]).solid
    assert set(scene.assets.owners) == {version(2)}


@given(st.lists(st.sampled_from(["save", "load", "fail"]), max_size=20))
def test_whatever_is_saved_or_fails_a_model_is_shown_and_the_last_good_save_wins(steps):
    (scene, publisher), latest = replacing(), 1
    for step in [*steps, "save", "load", "load"]:
        assets = scene.assets
        if step == "save":
            change(scene, publisher, version(latest := latest + 1))
        else:
            for ref in assets.owners.keys() - assets.loaded.keys() - assets.failed:
                assets.provide(ref, model()) if step == "load" else assets.fail(ref)
        scene.update()
        assert scene.renderables.of(0).solid
        assert len(assets.owners) <= 2
    assert list(scene.assets.owners) == [scene.renderables.of(0).asset] == [version(latest)]


def test_old_words_stay_until_new_ones_are_laid_out_however_fast_they_change():
    scene = Scene()
    immediate = ImmediateEntities(scene)

    def frame(words, *, laid_out=False):
        immediate.draw("caption", label(words, line=0.1, width=1.0, lines=1), Pose())
        immediate.finish()
        scene.update()
        for ref in scene.assets.owners.keys() - scene.assets.loaded.keys() if laid_out else ():
            scene.assets.provide(ref, model())
        scene.update()
        shown = scene.renderables.of(0)
        return shown.key.text.text if len(shown.model.parts) else None

    assert [frame("one"), frame("one", laid_out=True)] == [None, "one"]
    assert [frame("two"), frame("three"), frame("four", laid_out=True)] == ["one", "one", "two"]
    assert [frame("four"), frame("four", laid_out=True)] == ["two", "four"]
    assert len(scene.assets.owners) == 1
    assert frame("") is None
