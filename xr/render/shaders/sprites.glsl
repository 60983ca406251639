// What a particle looks like.
#include "arrays.glsl"

// For one that has no texture.
vec4 softDisc(vec2 uv) {
    return vec4(1, 1, 1, 1 - smoothstep(0.1, 0.5, distance(uv, vec2(0.5))));
}

// The arrays repeat, so the far edge would show along the near one.
vec2 withinSprite(vec2 uv) {
    return clamp(uv, 0.004, 0.996);
}
