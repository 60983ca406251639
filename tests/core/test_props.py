from msgspec import json

from worldbridge.cache.formats.words import model_of_words
from worldbridge.cache.reference import Words
from worldbridge.core.props import Props
from worldbridge.scene_sync.components.looks import Text
from worldbridge.scene_sync.entity import Entity
from worldbridge.scene_sync.exchange import Pose
from worldbridge.scene_sync.scene import Scene


def shown_while_saying(texts, lettering_every):
    """What a label shows in each frame, and the entities that are left when it has gone."""
    props, seen = Props(scene := Scene()), []
    for frame, text in enumerate(texts):
        props.draw("label", Entity(text=Text(text)), Pose())
        props.finish()
        scene.update()
        for ref in list(scene.forms.holders) if frame % lettering_every == 0 else ():
            scene.forms.provide(ref, model_of_words(json.decode(ref.url, type=Words)))
        scene.update()
        (slot,) = scene.shown.nonzero()[0]
        assert scene.forms.of(slot).model.textures
        seen.append(scene.values["text"][slot].text)
    props.finish()
    return "".join(dict.fromkeys(seen)), int(scene.alive.sum())


def test_a_label_that_changes_faster_than_it_is_lettered_keeps_up_and_never_blinks():
    assert shown_while_saying("abcdefghijkllllllll", 4) == ("abgkl", 0)


def test_words_that_were_taken_back_never_show():
    assert shown_while_saying("abaaaacccccc", 4) == ("ac", 0)
