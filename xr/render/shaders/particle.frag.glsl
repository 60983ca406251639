#include "frame.glsl"
#include "arrays.glsl"
#include "tone.glsl"
in vec2 uv;
in vec4 colour;
flat in uint handle;
flat in float covering;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    vec4 dab = vec4(1, 1, 1, 1 - smoothstep(0.1, 0.5, distance(uv, vec2(0.5))));
    if (handle != NONE) dab = fetch(handle, clamp(uv, 0.004, 0.996), dx, dy);
    dab *= max(colour, 0.0);
    added = vec4(dab.rgb + bloomHere() * covering, covering) * dab.a;
    kept = vec4(1 - dab.a * covering);
}
