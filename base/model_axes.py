"""What a user may say about a model's coordinates: their unit, and which axis is up."""

from typing import Literal, get_args

from msgspec import Struct

from worldbridge.base.errors import WorldbridgeError

Units = Literal["mm", "cm", "m", "in", "ft"]
Up = Literal["y", "z"]
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}


class ModelAxes(Struct, frozen=True, omit_defaults=True):
    """Whatever is None stays as authored."""

    units: Units | None = None
    up: Up | None = None

    def __post_init__(self) -> None:
        for name, value, known in (("units", self.units, Units), ("up", self.up, Up)):
            if value not in (None, *get_args(known)):
                choices = ", ".join(get_args(known))
                raise WorldbridgeError(f"{name} must be one of {choices}, not {value!r}")

    def __bool__(self) -> bool:
        return bool(self.units or self.up)

    @property
    def scale(self) -> float:
        return _METRES[self.units or "m"]

    @property
    def pitch_degrees(self) -> float:
        """The turn about X that brings the model's up axis to +Y."""
        return -90.0 if self.up == "z" else 0.0
