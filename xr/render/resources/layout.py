"""The memory that Python and the shaders share. `frame.glsl` and `tables.glsl` mirror it."""

from enum import IntEnum, IntFlag

import numpy as np

NONE = 0xFFFFFFFF
MOST_SUNS = 4


class Binding(IntEnum):
    """The binding points of storage buffers."""

    ENTITIES, INSTANCES, PARTS, MESHES, MATERIALS, CLIPS, EXTRAS, RECORDS = range(8)
    PLACES, COUNTS, COMMANDS, ENTRIES, STAGING, LIGHTS, CLUSTERS, EMITTERS = range(8, 16)
    POSES, QUADS, TALLY, SHADOW_CACHE = range(16, 20)


class Unit(IntEnum):
    """Texture units. The arrays take the first twelve."""

    SHADOWS, ENVIRONMENT, SKY_CUBE, GLYPHS = range(12, 16)
    BLOOM_BLURRED, BLOOM, BLOOM_PICTURE = range(16, 19)
    PICTURES, VOLUME = 19, 20


class Batch(IntEnum):
    """A list of draws that share all state."""

    PLAIN, PLAIN_TWO_SIDED, RICH, RICH_TWO_SIDED, CUT_OUT, LINES, POINTS = range(7)
    SHADOW, SHADOW_CUT_OUT, DEPTH = range(7, 10)


class MaterialFlags(IntFlag):
    """A material's flags."""

    UNLIT, TWO_SIDED, MASK, BLEND, ADD, MULTIPLY, ON_TOP, GLYPHS, TINTED, RICH = (
        1 << n for n in range(10)
    )
    HOLLOW, PROJECTED, TRIPLANAR = (1 << n for n in range(10, 13))


def _vectors(*fields: str | tuple[str, int]) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(f, "<f4", (4,)) if isinstance(f, str) else (f[0], "<f4", (f[1], 4)) for f in fields]


ENTITY_FLOATS = 24
INSTANCE = np.dtype([("slot", "<i4"), ("part", "<i4")])
PART = np.dtype(
    [
        *_vectors(("matrix", 3), "centre", "half"),
        *((name, "<i4") for name in ("mesh", "material", "joint", "weight")),
    ]
)
MESH = np.dtype(
    [
        ("first", "<u4", 4),
        ("length", "<u4", 4),
        ("error", "<f4", 4),
        *((name, "<u4") for name in ("base", "vertices", "levels", "corners")),
        *((name, "<u4") for name in ("skin", "morphs", "targets", "unused")),
    ]
)
MAP = np.dtype([("u", "<f4", 3), ("texture", "<u4"), ("v", "<f4", 3), ("options", "<u4")])
MATERIAL = np.dtype(
    [
        *_vectors("colour"),
        ("emissive", "<f4", 3),
        ("flags", "<u4"),
        *((name, "<f4") for name in ("metallic", "roughness", "specular", "cutoff")),
        *((name, "<f4") for name in ("normal_scale", "occlusion_strength", "waves")),
        ("present", "<u4"),
        ("maps", MAP, 7),
        ("projection", "<f4", 12),
    ]
)
CLIP = np.dtype(
    [
        ("centre", "<f4", 3),
        ("duration", "<f4"),
        ("half", "<f4", 3),
        ("frames", "<u4"),
        *((name, "<u4") for name in ("palette", "rows", "weights", "columns", "stepped")),
        ("unused", "<u4", 3),
    ]
)
COMMAND_BYTES, RECORD_BYTES = 20, 96

TONE_MAPS = ("none", "neutral", "aces", "linear", "gamma", "reinhard", "filmic")
FRAME = np.dtype(
    [
        ("clip_from_world", "<f4", (6, 4, 4)),
        *_vectors(("planes", 24), ("eyes", 2), ("rays", 6), "centre_high", "centre_low"),
        *_vectors(("sun_directions", MOST_SUNS), ("sun_colours", MOST_SUNS), "shadow_texels"),
        ("shadow_keys", "<u4", 4),
        *_vectors("ambient", "fog", "fog_shape", "glare", "sky", "sky_sun", ("sky_turn", 3)),
        *_vectors(("ambient_turn", 3), "sky_light", "cluster_centre", "darkening"),
        ("per_pixel", "<f4", 2),
        *((name, "<f4") for name in ("bloom_shows", "volume_margin", "eye_pixels", "rig_scale")),
        *((name, "<u4") for name in ("spans", "quads")),
        *((name, "<f4") for name in ("time", "exposure", "focal_pixels", "detail_pixels")),
        *((name, "<u4") for name in ("eye_count", "cascades", "suns", "lights")),
        *((name, "<u4") for name in ("instances", "meshes", "tone_map", "clustered")),
        *((name, "<u4") for name in ("sky_texture", "ambient_texture", "live_sky", "samples")),
        *((name, "<u4") for name in ("uploads", "frame_number")),
        ("unused", "<u4", 2),
    ]
)
