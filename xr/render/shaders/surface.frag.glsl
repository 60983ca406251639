#include "frame.glsl"
#include "tables.glsl"
#include "lighting.glsl"
#include "fog.glsl"
#include "tone.glsl"
flat in uint marks;
centroid in vec4 colour;
flat in float glow;
in vec3 position;
centroid in vec3 normal;
layout(location = 0, index = 0) out vec4 added;
#ifdef BLENDED
layout(location = 0, index = 1) out vec4 kept;
#endif

#ifdef RICH
#include "maps.glsl"
#include "glyphs.glsl"
#include "triplanar.glsl"
in vec4 uvs;

// The tangents come from how the map lies across the screen, so meshes need carry none.
vec3 bumped(vec3 n, vec3 bump, mat3x2 at, vec3 dx, vec3 dy) {
    vec3 a = cross(dy, n), b = cross(n, dx);
    vec3 right = a * at[1].x + b * at[2].x, down = a * at[1].y + b * at[2].y;
    vec2 sizes = vec2(dot(right, right), dot(down, down));
    if (!(min(sizes.x, sizes.y) > 0)) return n;
    bump.xy *= inversesqrt(sizes) * (dot(dx, a) < 0 ? -1 : 1);
    return normalize(right * bump.x - down * bump.y + n * bump.z);
}

vec3 rippled(vec3 n, float choppiness, float footprint) {
    vec2 p = mod(centreHigh.xz, 4096.0) + position.xz, slope = vec2(0);
    for (int i = 0; i < 9; i++) {
        float number = 1.3 * pow(1.5, float(i)), heading = 2.4 * i;
        vec2 along = vec2(cos(heading), sin(heading));
        float resolved = clamp(1.5 - number * footprint, 0.0, 1.0);
        slope += along * resolved * cos(dot(along, p + slope * 0.05) * number + time * sqrt(2.5 * number));
    }
    return normalize(n + vec3(slope.x, 0, slope.y) * 0.035 * choppiness);
}

// Reads a map that is not plain, or is laid on in another way. `at` says how it lies.
vec4 sampleAnyMap(Map map, uint kind, uint flags, Place place, vec3 shares, out mat3x2 at) {
#if defined(CUT_OUT) || defined(BLENDED)
    bool triplanar = (flags & TRIPLANAR) != 0, blends = triplanar && kind != NORMAL;
    // Bumps from different planes cannot be averaged, so they come from the nearest one.
    int nearest = shares.x > max(shares.y, shares.z) ? 0 : shares.y > shares.z ? 1 : 2;
    vec4 texel = vec4(0);
    for (int plane = 0; plane < (blends ? 3 : 1); plane++) {
        at = placeIn(map, triplanar ? onPlane(place, blends ? plane : nearest) : place);
        // A distance field stays sharp only in its finer mips.
        float finer = (flags & GLYPHS) != 0 ? 1 / 3.0 : 1;
        texel += sampleMap(map, mat3x2(at[0], at[1] * finer, at[2] * finer)) * (blends ? shares[plane] : 1.0);
    }
    return texel;
#else
    at = placeIn(map, place);
    return sampleMap(map, at);
#endif
}
#endif

void main() {
    uint index = marks & MATERIAL_BITS, flags = materials[index].flags;
    bool front = gl_FrontFacing != ((marks & MIRRORED) != 0) || (marks & THIN) != 0;
#if defined(CUT_OUT) || defined(BLENDED)
    if (!front && (flags & TWO_SIDED) == 0) discard;
#endif
    vec3 dx = dFdx(position), dy = dFdy(position);
    Surface s;
    s.position = position;
    s.toEye = normalize(eyes[uint((marks & SECOND_EYE) != 0)].xyz - position);
    s.facing = normalize(dot(normal, normal) > 1e-6 ? (front ? normal : -normal) : cross(dx, dy));
    s.normal = s.facing;
    s.roughness = materials[index].roughness;
    s.occlusion = 1;
    vec3 curve = fwidth(s.facing), emissive = materials[index].emissive * glow;
    vec4 base = max(colour, 0.0);
    float metallic = materials[index].metallic;

#ifdef RICH
    Place place = placeOf(uvs);
    vec3 shares = vec3(1, 0, 0);
#if defined(CUT_OUT) || defined(BLENDED)
    if ((flags & TRIPLANAR) != 0) shares = planeShares(place, dx, dy, s.facing);
#endif
    for (uint left = materials[index].present; left != 0; left &= left - 1) {
        uint kind = findLSB(left);
        Map map = materials[index].maps[kind];
        mat3x2 at = mat3x2(uvs.xy, place.dx.xy, place.dy.xy);
        vec4 texel;
        if (isPlain(map) && (flags & (GLYPHS | TRIPLANAR)) == 0) {
#ifndef SOFTWARE
            if ((map.options & (SECOND_SET | TRANSFORMED)) != 0) at = placeIn(map, place);
#endif
            texel = fetch(map.handle, at[0]);
        } else texel = sampleAnyMap(map, kind, flags, place, shares, at);
        if (kind == COLOUR && (flags & GLYPHS) != 0) {
            vec4 slopes = vec4(at[1], at[2]) * sideOf(map.handle);
            float inner = (flags & HOLLOW) != 0 ? glyphCoverage(texel.a, 0.5, slopes) : 0.0;
            base.a *= max(glyphCoverage(texel.a, materials[index].cutoff, slopes) - inner, 0.0);
        } else if (kind == COLOUR) base *= vec4(channelsOf(map, texel), texel.a);
        else if (kind == EMISSIVE) emissive *= channelsOf(map, texel);
        else if (kind == NORMAL) {
            vec3 bump = channelsOf(map, texel) * 2 - 1;
            if (bump.z < -0.96) bump.z = sqrt(max(1 - dot(bump.xy, bump.xy), 0.0));  // a map of two channels
            bump.xy *= materials[index].normalScale * (front ? 1 : -1);
            s.normal = bumped(s.facing, bump, at, dx, dy);
        } else {
            float value = channelOf(map, texel);
            if (kind == OPACITY) base.a *= value;
            else if (kind == ROUGHNESS) s.roughness *= value;
            else if (kind == METALLIC) metallic *= value;
            else s.occlusion = mix(1.0, value, materials[index].occlusionStrength);
        }
    }
    float waves = materials[index].waves;
    if (waves > 0) s.normal = rippled(s.normal, waves, length(dx) + length(dy));
#endif
#ifdef CUT_OUT
    // Covering some of a pixel's samples smooths the edge, and needs no sorting.
    // Alpha that equals the cutoff is opaque, so where alpha is level there is no edge to smooth.
    float cutoff = materials[index].cutoff, slope = fwidth(base.a), above = base.a - cutoff;
    float cover = slope > 1e-5 && cutoff > 0 ? above / slope + 0.5 : float(above > -1e-5);
    if (base.a > 1 - 1e-5 && cutoff <= 1) cover = 1;
    if ((flags & MASK) == 0) cover = 1;
    if ((flags & BLEND) != 0) cover = (marks & THIN) != 0 ? base.a : float(base.a >= SOLID_ALPHA);
    gl_SampleMask[0] = (1 << int(clamp(cover, 0.0, 1.0) * samples + 0.5)) - 1;
    if (cover * samples < 0.5) discard;
#endif
#ifdef BLENDED
    // The solids' pass has drawn these. The margin keeps rounding from leaving a gap between the two.
    if (base.a > SOLID_ALPHA + 0.005 && solidWhereOpaque(index)) discard;
#endif

    vec3 shown = base.rgb, gleam = vec3(0);
    bool lit = (flags & UNLIT) == 0 && (marks & THIN) == 0;
    if (lit) {
        // Where a surface curves within a pixel, a sharp highlight would sparkle.
        s.roughness = min(max(s.roughness, 0.05) + 0.5 * max(curve.x, max(curve.y, curve.z)), 1.0);
        s.diffuse = base.rgb * (1 - metallic);
        s.specular = mix(vec3(materials[index].specular), base.rgb, metallic);
        Reflected light = reflected(s);
        shown = toneMapped(light.diffuse + light.specular + emissive);
#ifdef BLENDED
        if (materials[index].waves > 0) base.a = mix(base.a, 1.0, pow(1 - max(dot(s.normal, s.toEye), 0.0), 4.0));
        gleam = graded(toneMapped(light.specular)) * (1 - metallic) * min(4 * base.a, 1.0) * (1 - base.a);
#endif
    }
    vec4 air = (flags & ON_TOP) != 0 ? vec4(0) : fogAlong(position);
    vec3 bloom = (flags & ON_TOP) != 0 ? vec3(0) : bloomHere();
    added = vec4(lit ? graded(mix(shown, air.rgb, air.w) + bloom) : mix(shown + bloom, graded(air.rgb + bloom), air.w), 1);
    vec4 before = (flags & ON_TOP) != 0 ? vec4(0, 0, 0, 1) : volumeBefore(length(position));
    added.rgb = seenThrough(before, added.rgb);
#ifdef BLENDED
    if (lit) shown = graded(shown);
    float alpha = min(base.a, 1.0);
    if ((flags & ADD) != 0) {
        added = vec4(shown * alpha * (1 - air.w) * before.w, 0);
        kept = vec4(1);
    } else if ((flags & MULTIPLY) != 0) {
        kept = vec4(mix(vec3(1), shown, alpha * (1 - air.w)), 1);
        added = vec4(before.rgb * (1 - kept.rgb), 0);
    } else {
        added = added * alpha + vec4(gleam * (1 - air.w) * before.w, 0);
        kept = vec4(1 - alpha);
    }
#endif
}
