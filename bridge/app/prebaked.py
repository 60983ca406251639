"""Gives a scene the models that a user's program has baked, without waiting for the streamer."""

from worldbridge.cache.disk import baked, prebaked
from worldbridge.cache.errors import AssetError
from worldbridge.cache.types.model import model_of
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.visuals import ModelRef
from worldbridge.scene_sync.graph.scene import Scene
from worldbridge.scene_sync.source.delta import Delta


def take_prebaked_models(scene: Scene, delta: Delta) -> None:
    """Maps the models that an applied delta names, so that no frame shows an entity without one."""
    for column in delta.columns if scene.info.origin.prebaked else ():
        if type(column).__name__ == "geometry":
            for geometry in column.values:
                if isinstance(geometry, ModelRef):
                    provide_prebaked(scene, geometry.asset)
            # An entity that the visitor has broken is whole again with its new model.
            slots = [scene.slots[key] for key in column.keys]
            if broken := [slot for slot in slots if not scene.visible[slot]]:
                scene.write(broken, visible=True)


def provide_prebaked(scene: Scene, ref: AssetRef) -> None:
    if ref in scene.assets.loaded or not (path := prebaked.path_of(ref, scene.info.origin)):
        return
    try:
        scene.assets.provide(ref, baked.read(path))
    except AssetError:  # its program has ended, or never made cells for it
        scene.assets.provide(ref, model_of())
