// The particles' volume over a background that was only cleared.
#include "frame.glsl"
#include "tone.glsl"
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec4 before = volumeBefore(INFINITELY_FAR);
    added = vec4(before.rgb, 1 - before.w);
    kept = vec4(before.w);
}
