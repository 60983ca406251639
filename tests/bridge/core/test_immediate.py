from worldbridge.base.pose import Pose
from worldbridge.core.hud.immediate import ImmediateEntities, glowing
from worldbridge.scene_sync.graph.scene import Scene


def test_an_entity_follows_what_is_drawn_and_goes_when_it_is_not():
    immediate = ImmediateEntities(scene := Scene())
    for colour, x in (((1, 0, 0, 1), 1.0), ((0, 1, 0, 1), 2.0)):
        immediate.draw("dot", glowing("sphere", colour), Pose((x, 0.0, 0.0)))
        immediate.finish()
        scene.update()
        assert scene.shown.nonzero()[0].tolist() == [0]
        assert (tuple(scene.colour[0]), scene.position(0)) == (colour, (x, 0, 0))
    immediate.finish()
    assert not scene.alive.any()
