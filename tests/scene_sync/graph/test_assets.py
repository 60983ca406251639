"""Who needs which asset."""

from tests.support.scenes import scene_of, sync
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Sky, Zone
from worldbridge.scene_sync.components.visuals import Emitter
from worldbridge.scene_sync.graph.assets import SceneAssets, Use

A, B, C = (AssetRef(name, "colour") for name in "abc")


def test_only_a_first_owner_or_the_loss_of_the_last_is_news():
    assets = SceneAssets()
    assets.require(Use("one"), [A, None])
    assert list(assets.changed) == [A]
    assets.changed.clear()
    assets.require(7, [A])
    assets.require(Use("one"), ())
    assert (assets.changed, assets.owners, assets.uses) == ({}, {A: {7}}, set())
    assets.provide(A, "an asset")
    assert (assets.get(A), assets.get(B), list(assets.stale_renderables)) == ("an asset", None, [7])
    assets.require(7, [B])
    assert (assets.changed.keys(), assets.owners) == ({A, B}, {B: {7}})


def test_components_require_their_images_for_as_long_as_they_name_them():
    both = Entity(key=1, zone=Zone(ambient=Ambient(texture=B)), emitter=Emitter(texture=C))
    scene, publisher = scene_of(both, info=WorldInfo(environment=Environment(Sky(texture=A))))
    slot = scene.slots[1]
    assert scene.assets.owners == {
        A: {Use("environment")},
        B: {Use("zone", slot)},
        C: {Use("emitter", slot)},
    }
    publisher.describe(WorldInfo())
    publisher.put(Entity(key=1, emitter=Emitter(texture=A)))
    sync(publisher, scene)
    assert scene.assets.owners == {A: {Use("emitter", slot)}}
    publisher.remove(1)
    sync(publisher, scene)
    assert (scene.assets.owners, scene.assets.uses) == ({}, set())
