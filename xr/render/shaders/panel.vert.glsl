// One quad of a panel, for one eye.
#include "frame.glsl"
layout(location = 0) in vec4 area;
layout(location = 1) in vec4 inAtlas;
layout(location = 2) in vec4 tint;
layout(location = 0) uniform vec3 origin;
layout(location = 1) uniform vec3 right;
layout(location = 2) uniform vec3 up;
out vec2 uv;
flat out vec4 colour;
flat out uint isGlyph;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1), at = mix(area.xy, area.zw, corner);
    uv = mix(inAtlas.xy, inAtlas.zw, corner);
    colour = tint;
    isGlyph = uint(inAtlas.z > inAtlas.x);
    int eye = gl_InstanceID % int(eyeCount);
    gl_Position = clipFromWorld[eye] * vec4(origin + right * at.x + up * at.y, 1);
    gl_ViewportIndex = eye;
}
