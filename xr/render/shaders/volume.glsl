// The particles that are too many pixels to draw sharp. For each direction and distance, the volume
// holds the light that they add and, in w, the share of what is behind them that stays.
layout(binding = 20) uniform sampler3D volumeMap;
layout(std140, binding = 1) uniform Volume { uint volumeHasAny; };
const float VOLUME_SLICES = 32, FIRST_SLICE_METRES = 0.4, INFINITELY_FAR = 1e30;

// Slices widen with distance, and the last is at infinity.
float sliceAt(float away) {
    return (VOLUME_SLICES - 1) * (1 - pow(min(FIRST_SLICE_METRES * rigScale / away, 1.0), 0.2));
}

// A little farther than it is, so that it does not glow through a wall before it.
float sliceOfQuad(vec3 centre) {
    return min(sliceAt(length(centre)) + 1, VOLUME_SLICES - 1);
}

bool volumeShows() {
    return volumeMargin != 0 && volumeHasAny != 0;
}

vec4 volumeAt(vec2 pixel, float away) {
    if (!volumeShows()) return vec4(0, 0, 0, 1);
    vec2 at = pixel * perPixel;
    float x = (floor(at.x) + clamp(fract(at.x), volumeMargin, 1 - volumeMargin)) / eyeCount;
    return textureLod(volumeMap, vec3(x, at.y, (sliceAt(away) + 0.5) / VOLUME_SLICES), 0.0);
}
