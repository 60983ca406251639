#include "frame.glsl"
#include "sprites.glsl"
#include "tone.glsl"
in vec2 uv;
flat in vec4 colour;
flat in uint handle;
flat in float covering, away;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec4 dab = colour * (handle == NONE ? softDisc(uv) : fetch(handle, withinSprite(uv)));
    vec4 before = volumeBefore(away);
    if (covering != 0) dab.a = min(dab.a, 1.0);
    added = vec4(covering != 0 ? seenThrough(before, dab.rgb + bloomHere()) : dab.rgb * before.w, covering) * dab.a;
    kept = vec4(1 - dab.a * covering);
}
