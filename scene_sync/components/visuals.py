"""Components that give an entity something to draw."""

from typing import Literal

from worldbridge.base.vectors import ZERO, Vec3
from worldbridge.cache.types.material import Material, Rgb, Rgba
from worldbridge.cache.types.mesh import Primitive
from worldbridge.cache.types.reference import AssetRef
from worldbridge.scene_sync.components.base import Component, Variant

ShapeKind = Literal[
    "box",
    "sphere",
    "cylinder",
    "cone",
    "capsule",
    "torus",
    "plane",
    "disc",
    "quad",
    "pyramid",
    "tetrahedron",
    "octahedron",
    "dodecahedron",
    "icosahedron",
    "wedge",
    "prism",
]


class Shape(Variant, frozen=True, gc=False):
    """A solid of nominal size 1 × 1 × 1 about the Y axis, stretched to the entity's `size`.

    A plane and a disc lie in XZ and face +Y. A quad lies in XY and faces +Z.
    """

    kind: ShapeKind
    sides: int = 0
    """The number of sides of a prism."""
    ratio: float = 0.0
    """A capsule's diameter over its whole height; a torus's tube diameter over its whole width."""
    keep_aspect: bool = False
    """Shrink a quad's X or Y to the proportions of its material's colour map."""


class NodeOverride(Component, frozen=True, gc=False):
    """Changes the named node of a model, and everything beneath it."""

    node: str
    visible: bool | None = None
    colour: Rgba | None = None


class MaterialOverride(Component, frozen=True, gc=False):
    """Replaces the material of one part (by index), of those with a name, or (None) of all."""

    target: int | str | None
    material: Material
    keep: tuple[str, ...] = ()
    """Fields of `Material` that show through from the one replaced."""


class ModelRef(Variant, frozen=True, gc=False):
    """A model file. Until it loads, and for a while if it fails, an outline shows.

    An entity that had another model keeps that instead.
    """

    asset: AssetRef
    fit: Literal["authored", "box", "pivot"] = "authored"
    """`box` stretches the model to fill `size`. `pivot` scales it as much, about its own origin."""
    node: str | None = None
    """Draw only this node and what is beneath it."""
    nodes: tuple[NodeOverride, ...] = ()
    materials: tuple[MaterialOverride, ...] = ()
    """Material overrides, applied in order."""
    textures: tuple[tuple[str, AssetRef], ...] = ()
    """Replacements, by the name that the model gives a texture."""
    fallback: Shape | None = None


class InlineMesh(Variant, frozen=True, gc=False):
    """A small mesh that the source made, such as a line or a grid, scaled by `size`."""

    vertices: bytes
    """A packed array of `VERTEX`."""
    indices: bytes
    """A packed array of uint32."""
    primitive: Primitive = "triangles"


class Placeholder(Variant, frozen=True, gc=False):
    """A faint outline of the entity's size, for something that we cannot show."""


Geometry = Shape | ModelRef | InlineMesh | Placeholder


class Playback(Component, frozen=True, gc=False):
    """Plays one of a model's clips. A model without this component stands at rest."""

    clip: str | int = 0
    speed: float = 1.0
    start: float = 0.0
    """The place in the clip at world time 0."""
    loop: bool = True


class TextEffect(Component, frozen=True, gc=False):
    """An outline around filled or hollow letters, or a shadow below and to the right of them."""

    kind: Literal["outline", "hollow", "shadow"]
    colour: Rgba
    reach: float
    """How far it stands out from the letters, in lines. An outline reaches at most 0.13."""


class Text(Component, frozen=True, gc=False):
    """Words on a panel in XY that faces +Z, wrapped to the X and Y of the entity's `size`.

    The words take the entity's colour. The panel shows from both sides.
    """

    text: str
    line_height: float = 0.1
    background: Rgba = (0.0, 0.0, 0.0, 0.0)
    align: Literal["left", "centre", "right"] = "left"
    vertical_align: Literal["top", "centre", "bottom"] = "top"
    margins: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """Left, top, right, bottom."""
    shrink: bool = False
    """Whether the background fits the words instead of filling the panel."""
    on_top: bool = False
    effect: TextEffect | None = None


class Light(Component, frozen=True, gc=False):
    """A light. An intensity of π shows a facing matte colour in full.

    That is at a distance of one metre, unless the light is directional.
    """

    kind: Literal["directional", "point", "spot"] = "point"
    colour: Rgb = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    direction: Vec3 = (0.0, 0.0, -1.0)
    """The way the light travels, in the entity's frame."""
    range: float = 20.0
    radius: float = 0.0
    """Light falls off as 1 / (distance + radius)²."""
    inner_angle: float = 0.0
    outer_angle: float = 0.7854
    """The cone's half-angle, measured from its axis as `inner_angle` is."""
    shadows: bool = False
    exponent: float = 0.0
    """A spot's beam is multiplied by the cosine of the angle from its axis, to this power."""
    edge: float = 0.0
    """It fades evenly over this last part of its range, in metres. With 0 it fades all the way."""


EmitterVolume = Literal[
    "ellipsoid", "box", "cylinder_x", "cylinder_y", "cylinder_z", "disc", "rectangle"
]
"""A disc and a rectangle lie in XZ."""


class Emitter(Component, frozen=True, gc=False):
    """Particles, each a pure function of time, in the entity's place and orientation.

    They start inside a `volume` of size `extent` and leave along a direction whose angle from
    the entity's +Z is within `polar`. Triples are the values at birth, half-way and death.
    """

    count: int = 100
    """How many are alive at once."""
    lifetime: float = 3.0
    burst_at: float | None = None
    """Emit them all once, at this world time, instead of steadily."""
    extent: Vec3 = ZERO
    volume: EmitterVolume = "ellipsoid"
    """Without a `shell`, any but a box counts as an ellipsoid."""
    orientation: tuple[float, float, float, float] = (-0.7071068, 0.0, 0.0, 0.7071068)
    """Turns the emitter within the entity. By default it points up."""
    polar: tuple[float, float] = (0.0, 0.0)
    azimuth: tuple[float, float] = (-3.1415927, 3.1415927)
    speed: float = 1.0
    speed_spread: float = 0.0
    acceleration: Vec3 = ZERO
    """The acceleration, in world space."""
    acceleration_spread: Vec3 = ZERO
    drag: float = 0.0
    radii: Vec3 = (0.025, 0.025, 0.025)
    radius_spread: float = 0.0
    colours: tuple[Rgba, Rgba, Rgba] = ((1.0, 1.0, 1.0, 1.0),) * 3
    spins: Vec3 = ZERO
    spin_spread: float = 0.0
    streak: float = 0.0
    """Stretch each into a ribbon along this many seconds of its path."""
    texture: AssetRef | None = None
    """Each particle's picture. The default is a soft dot."""
    additive: bool = False
    rate: float | None = None
    """How many are born in a second. Where that makes more than `count`, the oldest go early."""
    follows: Literal["pose", "position", "nothing"] = "pose"
    """What of the entity's movement carries the living along. With `nothing` they leave a trail."""
    shell: float | None = None
    """They start between this fraction of the volume's size and its surface, and leave outwards.

    `polar` and `azimuth` then choose where on an ellipsoid, and `azimuth` on a cylinder or disc.
    """
    colour_spread: Rgba = (0.0, 0.0, 0.0, 0.0)
    eased: bool = False
    """Whether triples are joined by a smooth curve instead of straight lines."""
    tilts: bool = False
    """Whether a particle's top is towards the entity's +Y instead of the world's."""
