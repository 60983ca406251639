"""The `[effects]` tables of the settings file. A tick is 1/60 s."""

from typing import Annotated, Literal

from msgspec import Meta

from worldbridge.base.settings import Count, Fraction, NotNegative, Positive, Section

MOST_PIECES = 500
Ticks = Annotated[int, Meta(ge=0)]
Pieces = Annotated[int, Meta(ge=1, le=MOST_PIECES)]
BelowOne = Annotated[float, Meta(ge=0, lt=1)]
TierName = Literal["stylised", "blood", "gore", "gross"]


def _in_order(section: Section, lesser: str, greater: str) -> None:
    if getattr(section, lesser) > getattr(section, greater):
        raise ValueError(f"`{lesser}` must not be more than `{greater}`")


class DecalSettings(Section, frozen=True, kw_only=True):
    footprints: bool = True
    blob_shadows: bool = True
    print_length: NotNegative = 0.3048
    print_width: NotNegative = 0.254
    max_decals: Count = 256
    max_triangles: Count = 60_000


class FractureSettings(Section, frozen=True, kw_only=True):
    break_anything: bool = False
    max_debris: Count = 600
    pieces_base: Pieces = 14
    ref_extent: Positive = 0.5
    min_pieces: Pieces = 6
    max_pieces: Pieces = 40
    min_fraction: Fraction = 0.18
    max_depth: Count = 12
    plane_jitter: BelowOne = 0.35
    size_spread: NotNegative = 0.5
    weak_axis: Fraction = 0.75
    cap_relief: Fraction = 0.30
    soften: Fraction = 0.5
    ejecta_soften: Fraction = 0.55
    spiral_pitch_deg: Annotated[float, Meta(ge=-360, le=360)] = 30.0
    greenstick_impulse: NotNegative = 12.0
    toughness_cortical: Positive = 2500.0
    toughness_trabecular: Positive = 250.0
    toughness_soft: Positive = 9000.0
    density_kg_m3: Positive = 1900.0

    def __post_init__(self) -> None:
        _in_order(self, "min_pieces", "max_pieces")


class CarnageSettings(Section, frozen=True, kw_only=True):
    trauma_per_wound: Fraction = 0.55
    hitstop_seconds: NotNegative = 0.055
    hitstop_budget_per_second: Fraction = 0.1
    shake_amplitude: NotNegative = 0.045
    shake_ticks: Count = 11
    effect_capacity: Count = 4096
    max_ribbons: Count = 24
    substitute_srgb: tuple[Fraction, Fraction, Fraction] = (1.0, 0.78, 0.25)
    stain_lifetime_ticks: Ticks = 3600
    pool_lifetime_ticks: Ticks = 7200
    chunk_lifetime_ticks: Ticks = 1200


class BloodSettings(Section, frozen=True, kw_only=True):
    droplets_per_m2: NotNegative = 2400.0
    max_droplets_per_wound: Annotated[int, Meta(ge=0, le=65_536)] = 512
    spatter_speed_scale: NotNegative = 1.0
    spatter_cone_deg: Annotated[float, Meta(ge=0, le=180)] = 32.0
    droplet_size_min: Positive = 0.0008
    droplet_size_max: Positive = 0.006
    gravity: Positive = 18.0
    drag: NotNegative = 1.6
    spurt_bpm: Positive = 96.0
    spurt_ticks: Ticks = 210
    clot_ticks: Ticks = 360
    stain_radius_min: Positive = 0.02
    stain_radius_max: Positive = 0.12
    pool_merge_radius: Positive = 0.10
    pool_spread: Positive = 1.35
    pool_spread_rate: Annotated[float, Meta(gt=0, le=1)] = 0.08
    max_pools: Count = 256
    hematocrit: BelowOne = 0.45
    hct_exponent: Annotated[float, Meta(ge=0, le=10)] = 2.5
    clot_yield_pa: NotNegative = 5.0
    substrate_roughness: Fraction = 0.2

    def __post_init__(self) -> None:
        _in_order(self, "droplet_size_min", "droplet_size_max")
        _in_order(self, "stain_radius_min", "stain_radius_max")
        _in_order(self, "spurt_ticks", "clot_ticks")


class GoreSettings(Section, frozen=True, kw_only=True):
    tier: TierName = "stylised"
    persistence_scale: NotNegative | None = None
    intensity: NotNegative | None = None
    """This and `persistence_scale` follow the tier unless they are given."""
    blood_decals: bool = True
    shake_scale: NotNegative = 1.0
    ejection_profile: NotNegative = 0.5
    aim_exclusion_deg: Annotated[float, Meta(ge=0, le=90)] = 10.0
    max_flashes_per_second: Annotated[int, Meta(ge=0)] = 3


class EffectSettings(Section, frozen=True, kw_only=True):
    decals: DecalSettings = DecalSettings()
    fracture: FractureSettings = FractureSettings()
    carnage: CarnageSettings = CarnageSettings()
    blood: BloodSettings = BloodSettings()
    gore: GoreSettings = GoreSettings()
