"""A Worldbridge source for `bench://NAME/COUNT/FOLDER`, whose models are in that folder."""

import asyncio
from pathlib import Path

from frames.glb import glb_of
from frames.layouts import BOB_HERTZ, BOB_METRES, LAMP_RANGE, layout
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.components.entity import Entity, Viewpoint, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Sky
from worldbridge.scene_sync.components.motion import Bob
from worldbridge.scene_sync.components.visuals import Light, ModelRef, Playback


async def publish(session):
    name, count, folder = session.request.address.removeprefix("bench://").split("/", 2)
    scene, folder = layout(name, int(count)), Path("/", folder)
    models = []
    for number, shape in enumerate(scene.shapes):
        if not (path := folder / f"{name}-{number}.glb").exists():
            path.write_bytes(glb_of(shape))
        models.append(ModelRef(AssetRef(path.as_uri())))
    sun = Light("directional", intensity=2.5, direction=(-0.4, -1.0, -0.3), shadows=True)
    environment = Environment(Sky((0.1, 0.13, 0.2)), Ambient((0.2, 0.2, 0.2)), sun)
    eyes = Viewpoint((0.0, 0.0, 0.0))
    publisher = session.publisher
    publisher.describe(WorldInfo(name, Origin(folder=str(folder)), environment, eyes, eyes))
    bobs = [(Bob(amplitude=BOB_METRES, frequency=BOB_HERTZ, phase=float(n)),) for n in range(7)]
    moving = set(scene.moving.tolist())
    for key, shape in enumerate(scene.shape.tolist()):
        entity = Entity(
            key=key,
            parent=int(scene.parent[key]),
            position=tuple(scene.position[key].tolist()),
            colour=(*scene.colour[key].tolist(), 1.0),
            geometry=models[shape],
            behaviours=bobs[key % 7] if key in moving else None,
            playback=Playback(start=key % 10 / 10) if scene.shapes[shape].skinned else None,
        )
        publisher.put(entity)
        if key % 10_000 == 9_999:
            await asyncio.sleep(0)  # or a slow machine takes the process for frozen
    lamp = Light(colour=(1.0, 0.8, 0.5), intensity=12.0, range=LAMP_RANGE)
    for key, place in enumerate(scene.lamps.tolist(), len(scene.shape)):
        publisher.put(Entity(key=key, position=tuple(place), light=lamp))
    publisher.complete()
