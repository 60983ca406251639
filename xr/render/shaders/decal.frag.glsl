#include "frame.glsl"
#include "arrays.glsl"
#include "fog.glsl"
#include "tone.glsl"
layout(location = 1) uniform uint atlas;
in vec3 position;
in vec2 uv;
in vec4 colour;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec4 ink = clamp(colour, 0.0, 1.0) * fetch(atlas, uv), air = fogAlong(position);
    vec3 shown = graded(mix(ink.rgb, air.rgb, air.w) + bloomHere());
    added = vec4(seenThrough(volumeBefore(length(position)), shown), 1) * ink.a;
    kept = vec4(1 - ink.a);
}
