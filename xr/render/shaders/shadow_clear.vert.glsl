// A triangle at the far end of each cascade that is outdated.
#include "shadow_cache.glsl"

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1;
    gl_Position = outdated[gl_InstanceID] != 0 ? vec4(corner, 0, 1) : vec4(2, 2, 2, 1);
    gl_ViewportIndex = gl_InstanceID;
}
