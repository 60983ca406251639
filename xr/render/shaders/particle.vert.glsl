// Six vertices for each quad, and an instance for each eye.
#include "frame.glsl"
#include "quads.glsl"
out vec2 uv;
flat out vec4 colour;
flat out uint handle;
flat out float covering, away;

void main() {
    Quad quad = quads[gl_VertexID / 6];
    vec2 corner = vec2(0x32 >> gl_VertexID % 6 & 1, 0x2C >> gl_VertexID % 6 & 1), side = 2 * corner - 1;
    vec3 p = quad.centre + (quad.right + quad.twist * side.y) * side.x + quad.up * side.y;
    uv = vec2(corner.x, mix(quad.firstV, quad.lastV, corner.y));
    colour = vec4(quad.colour.rgb, quad.colour.a * quad.sharp);
    handle = quad.handle;
    covering = quad.covering;
    away = length(quad.centre);
    gl_Position = colour.a > 0 ? clipFromWorld[gl_InstanceID] * vec4(p, 1) : vec4(2, 2, 2, 1);
    gl_ViewportIndex = gl_InstanceID;
}
