"""The one entity model. Nothing past a source knows which protocol an entity came from."""

from msgspec import Struct

from worldbridge.base.vectors import IDENTITY, ONE, ZERO, Quat, Vec3
from worldbridge.cache.types.material import Material, Rgba
from worldbridge.cache.types.reference import Origin
from worldbridge.scene_sync.components.base import Component
from worldbridge.scene_sync.components.environment import Environment, Zone
from worldbridge.scene_sync.components.modulation import Modulation, Soundtrack
from worldbridge.scene_sync.components.motion import Behaviour, Billboard, Motion
from worldbridge.scene_sync.components.people import Attachment, PeerId, RestSkeleton
from worldbridge.scene_sync.components.physics import Body, Breakable, Grabbable
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.components.tour import Tour
from worldbridge.scene_sync.components.triggers import Trigger
from worldbridge.scene_sync.components.visuals import Emitter, Geometry, Light, Playback, Text

NO_PARENT = -1
VISITOR_KEY = (1 << 63) - 1
"""An entity with this key stays at the visitor's hips, so its children follow them."""


class Entity(Struct, frozen=True, gc=False, kw_only=True):
    key: int = 0
    """A number from 0 to 2⁶³ - 1, the same whenever the world is opened. Triggers run in its order.
    """
    id: int | str = ""
    """What the world itself calls it, for reports."""
    name: str = ""
    kind: str = "empty"
    """A lower-case word for reports."""

    # These change often, and travel as arrays.
    parent: int = NO_PARENT
    """The parent's key. The entity is not shown until that parent is there."""
    position: Vec3 = ZERO
    rotation: Quat = IDENTITY
    scale: Vec3 = ONE
    visible: bool = True
    size: Vec3 = ONE
    """The size of its geometry, text or zone. Unlike `scale`, children do not inherit it."""
    offset: Vec3 = ZERO
    """Where the middle of that box lies, in the entity's frame."""
    colour: Rgba = (1.0, 1.0, 1.0, 1.0)
    """This multiplies each material's colour, so that shapes can share one material."""

    geometry: Geometry | None = None
    material: Material | None = None
    """This replaces all of the geometry's own materials."""
    playback: Playback | None = None
    text: Text | None = None
    light: Light | None = None
    emitter: Emitter | None = None
    sound: Sound | None = None
    zone: Zone | None = None
    only_in_zones: tuple[int, ...] | None = None
    """It is drawn only while the viewer is in a zone with one of these keys, if any exists."""
    own_visibility: bool | None = None
    """If true, hiding its parent does not hide it."""
    no_shadow: bool | None = None
    billboard: Billboard | None = None
    motion: Motion | None = None
    behaviours: tuple[Behaviour, ...] | None = None
    modulations: tuple[Modulation, ...] | None = None
    triggers: tuple[Trigger, ...] | None = None
    body: Body | None = None
    breakable: Breakable | None = None
    grabbable: Grabbable | None = None
    surface: str | None = None
    """What feet land on: `snow`, `sand`, ..."""
    attachment: Attachment | None = None
    scripted: bool | None = None
    """Whether a script added or edited it, which only this machine sees."""


_FIELDS = Entity.__struct_fields__
LABELS = ("id", "name", "kind")
PLACEMENT = _FIELDS[_FIELDS.index("parent") : _FIELDS.index("geometry")]
COMPONENTS = _FIELDS[_FIELDS.index("geometry") :]


class Viewpoint(Component, frozen=True, gc=False):
    """Where a visitor's eyes start. They look along -Z, turned by `rotation`."""

    position: Vec3 = (0.0, 1.7, 5.0)
    rotation: Quat = IDENTITY
    fov: float | None = None
    """The vertical field of view, for a flat picture."""


class WorldInfo(Component, frozen=True, gc=False):
    """What belongs to a world as a whole."""

    name: str = ""
    origin: Origin = Origin()
    environment: Environment = Environment()
    camera: Viewpoint | None = None
    """The view for a picture. The default is the spawn point, or else a view of everything."""
    spawn: Viewpoint | None = None
    """Where a visitor starts. The default is the camera."""
    gravity: Vec3 = (0.0, -9.81, 0.0)
    walking_speed: float | None = None
    sole_asset: bool = False
    """Whether the address is itself a model, so that the world fails if the model does."""
    reports_clicks: bool = False
    """Whether a click on any entity is an event, though it has no trigger."""
    ambience: tuple[Sound, ...] = ()
    """Sounds that belong to no entity."""
    soundtrack: Soundtrack | None = None
    tours: tuple[Tour, ...] = ()


class Peer(Component, frozen=True, gc=False):
    """Another person in the world."""

    id: PeerId
    name: str
    position: Vec3 | None = None
    """The position of their eyes. Leave it out if you give poses to `session.peer_poses`."""
    rotation: Quat = IDENTITY
    model: str = ""
    """The URL of their avatar. Without one they appear as our own figure."""
    skeleton: RestSkeleton | None = None
    """The joints that their poses give. The default is the nodes of their model."""
