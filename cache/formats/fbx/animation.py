"""Reads an FBX file's animation stacks, each of which becomes a clip."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.clips import FRAMES_A_SECOND
from worldbridge.cache.formats.context import LoadContext
from worldbridge.cache.formats.fbx.curves import Curve
from worldbridge.cache.formats.fbx.deformers import resting_percent
from worldbridge.cache.formats.fbx.nodes import TRANSFORM, Tracks
from worldbridge.cache.formats.fbx.objects import PERCENT, Object
from worldbridge.cache.formats.fbx.tree import Record

Target = tuple[Object, str]
"""An object, and one of its properties."""
_SAMPLE_RATES = {3: 60, 4: 50, 5: 48, 10: 50, 11: 48}
"""By `TimeMode`, for files of 60, 50, 48, 25 and 24 frames a second."""
_UNPLAYED = ("Visibility", "Pivot", "Offset", "PreRotation", "PostRotation")
"""The ends of the names of a node's other properties that change the picture."""


@dataclass(frozen=True)
class Animation:
    name: str
    start: float
    duration: float
    channels: dict[Target, list[Curve | float]]
    """The properties that it takes from their resting values, with a source for each component."""

    @property
    def curves(self) -> list[Curve]:
        return _curves(self.channels)

    def sampled(self, times: NDArray[np.float64]) -> Tracks:
        """Returns its channels' values at these times from its start."""

        def column(source: Curve | float) -> NDArray[np.float64]:
            if isinstance(source, Curve):
                return source.sampled(times + self.start)
            return np.full(len(times), source)

        return {
            target: np.column_stack([column(source) for source in sources])
            for target, sources in self.channels.items()
        }


def read_animations(
    root: Record, objects: Collection[Object], context: LoadContext
) -> list[Animation]:
    """Returns the animations that move something. Most exporters write an empty one as well."""
    reader = _Reader(root, objects, context)
    animations = []
    for stack in (found for found in objects if found.record.name == "AnimationStack"):
        try:
            animations.append(reader.animation(stack))
        except AssetError as error:
            context.warn(f"the animation '{stack.name}' was left out: {error}")
    return [animation for animation in animations if animation.channels]


def sample_rate(settings: Object) -> int:
    """Returns a number of samples a second at which each of the file's frames gets one."""
    return _SAMPLE_RATES.get(int(settings.number("TimeMode", 0)), FRAMES_A_SECOND)


class _Reader:
    def __init__(self, root: Record, objects: Collection[Object], context: LoadContext) -> None:
        self._context = context
        self._ticks = _ticks_a_second(root.child("FBXHeaderExtension"))
        self._targets: dict[Object, list[Target]] = defaultdict(list)
        for owner in objects:
            for curve_node, name in owner.inputs.get("AnimationCurveNode", ()):
                if name:
                    self._targets[curve_node].append((owner, name))

    def animation(self, stack: Object) -> Animation:
        layers = [layer for layer in stack.all("AnimationLayer") if not layer.number("Mute", 0)]
        channels = dict(self._channels(layers[0])) if layers else {}
        if any(dict(self._channels(layer)) for layer in layers[1:]):
            self._context.warn("animation layers after the first were left out")
        curves = _curves(channels)
        start, stop = (stack.number(name, 0) / self._ticks for name in ("LocalStart", "LocalStop"))
        if not stop > start:
            start = min((float(curve.times[0]) for curve in curves), default=0.0)
            stop = max((float(curve.times[-1]) for curve in curves), default=0.0)
        if not 0 <= stop - start < np.inf:
            raise AssetError("its times are out of order or not finite")
        return Animation(stack.name, start, stop - start, channels)

    def _channels(self, layer: Object) -> Iterator[tuple[Target, list[Curve | float]]]:
        for curve_node in layer.all("AnimationCurveNode"):
            curves = {
                component: curve
                for source, component in curve_node.inputs["AnimationCurve"]
                if len((curve := Curve(source.record, self._ticks)).times)
            }
            for owner, name in self._targets[curve_node]:
                if resting := _resting(owner, name):
                    if any(curve.approximate for curve in curves.values()):
                        self._context.warn("the tension, bias and velocity of keys were left out")
                    sources = _sources(curve_node, curves, resting)
                    if any(map(_differs, sources, resting.values())):
                        yield (owner, name), sources
                elif any(np.ptp(curve.values) for curve in curves.values()) and (
                    owner.record.name in ("Material", "Texture") or name.endswith(_UNPLAYED)
                ):
                    self._context.warn(f"the animation of {name} was left out")


def _ticks_a_second(header: Record) -> float:
    """Returns the file's unit of time. FBX 2020 brought a new one, for files that ask for it."""
    definition = header.child("OtherFlags").value("TCDefinition", 127)
    is_new = header.value("FBXHeaderVersion", 0) >= 1004 and definition != 127
    return 141_120_000 if is_new else 46_186_158_000


def _resting(owner: Object, name: str) -> dict[str, float]:
    """Returns a property's components at rest, or nothing if a clip cannot hold it."""
    if name in TRANSFORM and owner.record.name == "Model":
        return dict(zip(("d|X", "d|Y", "d|Z"), owner.vector(name, TRANSFORM[name]), strict=True))
    return {f"d|{name}": resting_percent(owner)} if name == PERCENT else {}


def _sources(
    curve_node: Object, curves: dict[str, Curve], resting: dict[str, float]
) -> list[Curve | float]:
    """Returns each component's curve, or else the value at which the animation holds it."""
    if len(resting) == 1 and curves:  # a lone component may have any name
        return [next(iter(curves.values()))]
    return [curves.get(name, curve_node.number(name, value)) for name, value in resting.items()]


def _differs(source: Curve | float, resting: float) -> bool:
    values = source.values if isinstance(source, Curve) else np.array([source])
    return bool(np.abs(values - resting).max() > 1e-6 * max(abs(resting), 1))


def _curves(channels: dict[Target, list[Curve | float]]) -> list[Curve]:
    return [c for sources in channels.values() for c in sources if isinstance(c, Curve)]
