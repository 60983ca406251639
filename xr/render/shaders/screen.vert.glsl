// A triangle over each eye's whole view, at infinity.
#include "frame.glsl"
#include "volume.glsl"
out vec3 ray;
out vec2 onScreen;

void main() {
    onScreen = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1;
    uint first = 3 * gl_InstanceID;
    ray = (rays[first] * onScreen.x + rays[first + 1] * onScreen.y + rays[first + 2]).xyz;
    gl_Position = vec4(onScreen, 0, 1);
#ifdef BACKDROP
    if (!volumeShows()) gl_Position = vec4(2, 2, 2, 1);  // only the GPU knows
#endif
    gl_ViewportIndex = gl_InstanceID;
}
