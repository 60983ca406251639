"""A model on its own, as a world of one entity."""

from worldbridge.base.maths import unit
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Sky
from worldbridge.scene_sync.components.visuals import Light, ModelRef, Playback
from worldbridge.scene_sync.source.publisher import Publisher

_STUDIO = Environment(
    sky=Sky((0.03, 0.035, 0.045)),
    ambient=Ambient((0.4, 0.4, 0.42)),
    sun=Light("directional", intensity=2.2, direction=unit((-0.4, -0.7, -0.6)), shadows=True),
)


def show_model(publisher: Publisher, name: str, asset: AssetRef, origin: Origin) -> None:
    publisher.describe(WorldInfo(name, origin, _STUDIO, sole_asset=True))
    model = Entity(
        key=1, id=1, name=name, kind="model", geometry=ModelRef(asset), playback=Playback()
    )
    publisher.replace([model])
