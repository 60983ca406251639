from msgspec import json

from worldbridge.base.pose import Pose
from worldbridge.cache.formats.text import model_of_text
from worldbridge.cache.types.reference import TextLayout
from worldbridge.core.hud.immediate import ImmediateEntities
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.visuals import Text
from worldbridge.scene_sync.graph.scene import Scene


def shown_while_saying(texts, lettering_every):
    """What a label shows in each frame, and the entities that are left when it has gone."""
    immediate, seen = ImmediateEntities(scene := Scene()), []
    for frame, text in enumerate(texts):
        immediate.draw("label", Entity(text=Text(text)), Pose())
        immediate.finish()
        scene.update()
        for ref in list(scene.assets.owners) if frame % lettering_every == 0 else ():
            scene.assets.provide(ref, model_of_text(json.decode(ref.url, type=TextLayout)))
        scene.update()
        (slot,) = scene.shown.nonzero()[0]
        assert scene.renderables.of(slot).model.textures
        seen.append(scene.values["text"][slot].text)
    immediate.finish()
    return "".join(dict.fromkeys(seen)), int(scene.alive.sum())


def test_a_label_that_changes_faster_than_it_is_lettered_keeps_up_and_never_blinks():
    assert shown_while_saying("abcdefghijkllllllll", 4) == ("abgkl", 0)


def test_words_that_were_taken_back_never_show():
    assert shown_while_saying("abaaaacccccc", 4) == ("ac", 0)
