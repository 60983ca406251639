"""A model on its own, as a world of one entity."""

from collections.abc import Callable

from worldbridge.base.maths import from_euler_degrees, unit
from worldbridge.base.model_axes import ModelAxes
from worldbridge.cache.types.reference import AssetRef, Origin
from worldbridge.scene_sync.components.entity import Entity, WorldInfo
from worldbridge.scene_sync.components.environment import Ambient, Environment, Sky
from worldbridge.scene_sync.components.visuals import Light, ModelRef, Playback
from worldbridge.scene_sync.source.publisher import Publisher

SKY, AMBIENT = (0.03, 0.035, 0.045), (0.4, 0.4, 0.42)
SUN = Light("directional", intensity=2.2, direction=unit((-0.4, -0.7, -0.6)), shadows=True)
STUDIO = Environment(sky=Sky(SKY), ambient=Ambient(AMBIENT), sun=SUN)
_STATING_THEIR_AXES = (".fbx", ".fst", ".dae", ".zae", ".3mf", ".step", ".stp")


def is_gltf(parsed: object) -> bool:
    """Whether a JSON file is a model, and not a world."""
    return isinstance(parsed, dict) and "asset" in parsed and "entities" not in parsed


def warn_of_stated_axes(file_name: str, axes: ModelAxes, warn: Callable[[str], None]) -> None:
    """Warns where the user's units and up axis may repeat what the loader has done already."""
    if axes and file_name.lower().removesuffix(".gz").endswith(_STATING_THEIR_AXES):
        warn(f"{file_name} states its own units and up axis: --units and --up apply on top")


def show_model(
    publisher: Publisher, name: str, asset: AssetRef, origin: Origin, axes: ModelAxes
) -> None:
    publisher.describe(WorldInfo(name, origin, STUDIO, sole_asset=True))
    model = Entity(
        key=1,
        id=1,
        name=name,
        kind="model",
        rotation=from_euler_degrees((axes.pitch_degrees, 0.0, 0.0)),
        scale=(axes.scale, axes.scale, axes.scale),
        geometry=ModelRef(asset),
        playback=Playback(),
    )
    publisher.replace([model])
