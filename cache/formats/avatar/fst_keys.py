"""The keys of a `.fst` that concern only an avatar."""

import math
from dataclasses import replace

import numpy as np

from worldbridge.base import maths
from worldbridge.base.humanoid import INDEX
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.avatar.skeletons import transformed
from worldbridge.cache.types.model import Model
from worldbridge.cache.types.skeleton import Skeleton

_LARGEST = 1e6


class AvatarKeys:
    """A line is `key = value` or `key = name = value`, and keys repeat."""

    def __init__(self, text: str) -> None:
        self._lines = [[word.strip() for word in line.split("=")] for line in text.splitlines()]

    @property
    def mouth_shapes(self) -> dict[str, float]:
        """The weights of the file's blend shapes that together open the jaw."""
        shapes = (values for values in self._all("bs", 3) if values[0] == "JawOpen")
        return {name: _number("bs", weight) for _, name, weight in shapes}

    def applied_to(self, model: Model) -> Model:
        if model.skeleton:
            model = replace(model, skeleton=self._turned(self._renamed(model.skeleton)))
        if (scale := self._one("scale", 1)) <= 0:
            raise AssetError(f"its scale must be above 0, not {scale:g}")
        x, y, z = (
            maths.about(axis, math.radians(self._one(key, 0)))
            for key, axis in zip(("rx", "ry", "rz"), np.eye(3).tolist(), strict=True)
        )
        shift = [self._one(key, 0) for key in ("tx", "ty", "tz")]
        return transformed(model, shift, maths.multiply(z, maths.multiply(y, x)), scale)

    def _renamed(self, skeleton: Skeleton) -> Skeleton:
        standard = list(skeleton.standard)
        for new, old in self._all("jointMap", 2):
            if new in INDEX and old in skeleton.names:
                standard = ["" if name == new else name for name in standard]
                standard[skeleton.names.index(old)] = new
        return replace(skeleton, standard=tuple(standard))

    def _turned(self, skeleton: Skeleton) -> Skeleton:
        """With the newer key, names are the file's. Given both, Overte takes the older's values."""
        newer, rotations = self._all("jointRotationOffset2", 2), skeleton.rotations.copy()
        for name, value in dict(self._all("jointRotationOffset", 2) or newer).items():
            own = bool(newer) and name in skeleton.names
            joint = skeleton.names.index(name) if own else skeleton.find(name)
            offset = [_number("jointRotationOffset", n) for n in value.strip("()").split(",")]
            if len(offset) != 4:
                raise AssetError(f"its jointRotationOffset for {name} is not four numbers")
            if joint >= 0:
                rest = skeleton.rotations[joint].tolist()
                rotations[joint] = maths.multiply(rest, maths.normalised(offset))
        return replace(skeleton, rotations=rotations)

    def _all(self, key: str, length: int) -> list[list[str]]:
        return [values for name, *values in self._lines if name == key and len(values) == length]

    def _one(self, key: str, default: float) -> float:
        return next((_number(key, value) for (value,) in self._all(key, 1) if value), default)


def _number(key: str, text: str) -> float:
    try:
        if abs(number := float(text)) < _LARGEST:
            return number
    except ValueError:
        pass
    raise AssetError(f"its {key} holds {text[:40]!r}, which is not a number below {_LARGEST:,.0f}")
