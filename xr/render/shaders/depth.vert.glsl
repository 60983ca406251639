// Only the depth of what stands still. It must place each vertex exactly as surface.vert does.
#include "frame.glsl"
#include "tables.glsl"
layout(location = 0) in vec3 restPosition;
layout(location = 7) in uint entry;
layout(std430, binding = 7) readonly buffer Records { Record records[]; };
invariant gl_Position;

void main() {
    uint view = entry & 3u;
    gl_Position = clipFromWorld[view] * vec4(transformed(records[entry >> 2].rows, vec4(restPosition, 1)), 1);
    gl_ViewportIndex = int(view);
}
