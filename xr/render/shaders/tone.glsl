// The last steps of a colour: bloom, the tone curve and the particles' volume.
#include "volume.glsl"
layout(binding = 17) uniform sampler2DArray bloomMap;
const uint NEUTRAL = 1, ACES = 2, LINEAR = 3, GAMMA = 4, REINHARD = 5, FILMIC = 6;

// The curves that apply to a lit surface before fog.
vec3 toneMapped(vec3 c) {
    if (toneMap >= LINEAR) return c;
    c *= exposure;
    if (toneMap == NEUTRAL) {  // Khronos PBR Neutral
        float least = min(c.r, min(c.g, c.b));
        c -= least < 0.08 ? least - 6.25 * least * least : 0.04;
        float peak = max(c.r, max(c.g, c.b));
        if (peak < 0.76) return c;
        float eased = 1 - 0.24 * 0.24 / (peak - 0.52);
        return mix(vec3(eased), c * eased / peak, 1 / (0.15 * (peak - eased) + 1));
    }
    if (toneMap == ACES) {  // Hill's fit, at three.js's exposure
        c = c / 0.6 * mat3(0.59719, 0.35458, 0.04823, 0.076, 0.90834, 0.01566, 0.0284, 0.13383, 0.83777);
        c = (c * (c + 0.0245786) - 0.000090537) / (c * (0.983729 * c + 0.432951) + 0.238081);
        c = c * mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
    }
    return clamp(c, 0.0, 1.0);
}

// The curves that apply after fog and bloom, and to the sky too. The target clips what passes 1.
vec3 graded(vec3 c) {
    if (toneMap < LINEAR) return c;
    c *= exposure;
    if (toneMap == LINEAR) return c;
    if (toneMap == REINHARD) return c / (1 + c);
    if (toneMap == FILMIC) {  // Hejl and Burgess-Dawson's, which gives an encoded colour
        c = max(c - 0.004, 0.0);
        c = c * (6.2 * c + 0.5) / (c * (6.2 * c + 1.7) + 0.06);
    }
    return pow(max(c, 1e-9), vec3(2.2));
}

// The bloom over this pixel. Whatever covers a pixel adds it, so it needs no pass of its own.
vec3 bloomHere() {
    if (bloomShows == 0) return vec3(0);
    vec2 at = gl_FragCoord.xy * perPixel;
    return textureLod(bloomMap, vec3(fract(at.x), at.y, floor(at.x)), 0.0).rgb;
}

// The volume between the eye and a surface at this pixel. Like bloom, it needs no pass of its own.
vec4 volumeBefore(float away) {
    vec4 before = volumeAt(gl_FragCoord.xy, away);
    if (before.w < 1) before.rgb += bloomHere() * (1 - before.w);
    return before;
}

vec3 seenThrough(vec4 before, vec3 colour) {
    return colour * before.w + before.rgb;
}
