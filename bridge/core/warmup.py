"""Runs each of the simulation's kernels once on a tiny scene, which compiles it or loads it."""

from functools import cache

import numpy as np

from worldbridge.base.vectors import ONE, UP, ZERO
from worldbridge.core.grab import smoothing
from worldbridge.core.motion.behaviours import Behaviours
from worldbridge.core.motion.billboards import Billboards
from worldbridge.core.motion.posing import rotation_of
from worldbridge.core.physics import queries
from worldbridge.core.physics.dynamics import Physics
from worldbridge.core.sound.knocks import Knocks
from worldbridge.core.triggers.table import TriggerTable
from worldbridge.core.triggers.tweens import Tweens
from worldbridge.scene_sync.components.entity import Entity
from worldbridge.scene_sync.components.motion import Bob
from worldbridge.scene_sync.components.physics import Body
from worldbridge.scene_sync.components.triggers import Animate, ShowText, Start, Trigger
from worldbridge.scene_sync.components.visuals import Shape
from worldbridge.scene_sync.graph import volumes
from worldbridge.scene_sync.graph.columns import as_slots
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.moves import MOVE_ROW


@cache
def warm_up_kernels() -> None:
    scene, trigger = Scene(), Trigger(Start(), ShowText(""))
    thing = Entity(geometry=Shape("box"), behaviours=(Bob(),), billboard="yaw", triggers=(trigger,))
    slot = scene.add_local(thing, tangible=True)
    scene.add_local(Entity(parent=int(scene.key[slot])))
    scene.update()
    Behaviours(scene).pose(0.0)
    Billboards(scene).face(ONE)
    rotation_of(scene.world[slot])
    TriggerTable(scene).sweep(0.0, ZERO, [], [], 1.0)
    volumes.measure(scene, as_slots([slot]), np.zeros((1, 3), np.bool_), ZERO)
    queries.cast(scene, ZERO, UP, 2.0)
    queries.triangles_in(scene, ZERO, ONE)
    followed, none = np.zeros(0, smoothing.FOLLOWED), as_slots(())
    smoothing.accept(followed, none, np.zeros(0, MOVE_ROW), scene.generation, scene.local, 0.0)
    smoothing.advance(followed, none, scene.generation, 0.0, scene.local, scene.pose)
    Tweens(scene).begin(slot, Animate("position", ONE), 0.0)
    scene.remove_local(slot)
    _drop_a_box(scene)


def _drop_a_box(scene: Scene) -> None:
    physics = Physics(scene)
    scene.add_local(Entity(geometry=Shape("box"), body=Body("dynamic")), tangible=True)
    for _ in range(2):
        scene.update()
        physics.tick(ZERO, walking=False)
    Knocks(scene, physics).tick()
