"""Settings for the picture, the displays and the sound."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from worldbridge.base.settings import Count, Fraction, Section


class Preset(NamedTuple):
    shadow_radii: tuple[float, ...]
    """Metres around the viewer that each cascade covers."""
    shadow_side: int
    anisotropy: int
    detail_pixels: float
    """How far a coarser level of detail may stray on screen."""
    largest_texture: int
    particle_pixels: int
    """How many pixels particles may fill at full resolution."""


PRESETS = {
    "low": Preset((10.0, 50.0), 1024, 1, 2.0, 1024, 2_000_000),
    "medium": Preset((6.0, 22.0, 80.0), 1536, 4, 1.0, 2048, 3_000_000),
    "high": Preset((5.0, 16.0, 50.0, 180.0), 2048, 16, 0.75, 4096, 4_000_000),
}


class RenderSettings(Section, frozen=True, kw_only=True):
    quality: Literal["auto", "low", "medium", "high"] = "auto"
    samples: Literal[1, 2, 4, 8] = 4
    shadows: bool = True
    scale: Annotated[float, Meta(ge=0.25, le=2)] = 1.0
    lowest_scale: Annotated[float, Meta(ge=0.25, le=1)] = 0.6
    foveation: bool = True
    texture_megabytes: Count = 2048
    upload_megabytes: Annotated[float, Meta(gt=0, le=1024)] = 4.0


class DisplaySettings(Section, frozen=True, kw_only=True):
    eyes: Literal["left", "right", "both", "spectator"] = "left"
    window: tuple[Annotated[int, Meta(ge=64, le=16384)], Annotated[int, Meta(ge=64, le=16384)]] = (
        1280,
        720,
    )
    fov_degrees: Annotated[float, Meta(ge=20, le=120)] = 60.0
    mouse_degrees: Annotated[float, Meta(gt=0, le=5)] = 0.15
    binding: Literal["auto", "egl"] = "auto"
    gpu: str = "auto"
    depth_layer: bool = True
    passthrough: bool = False


class VoiceSettings(Section, frozen=True, kw_only=True):
    push_to_talk: bool = False
    """The talk button opens the microphone only while it is held. Otherwise it toggles it."""
    echo_cancellation: bool = True
    noise_suppression: bool = True


class SoundSettings(Section, frozen=True, kw_only=True):
    enabled: bool = True
    master: Fraction = 1.0
    world: Fraction = 1.0
    effects: Fraction = 1.0
    music: Fraction = 1.0
    """Music and ambience."""
    voices: Fraction = 1.0
