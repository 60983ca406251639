#include "frame.glsl"
layout(location = 0) in vec3 place;
layout(location = 1) in vec2 inAtlas;
layout(location = 2) in vec4 tint;
layout(location = 3) in vec2 fade;
layout(location = 0) uniform vec3 origin;
out vec3 position;
out vec2 uv;
out vec4 colour;

void main() {
    position = origin + place;
    uv = inAtlas;
    float left = time <= fade.x ? 1 : clamp((fade.y - time) / max(fade.y - fade.x, 1e-6), 0.0, 1.0);
    colour = vec4(toLinear(tint.rgb), tint.a * left);
    gl_Position = clipFromWorld[gl_InstanceID] * vec4(position, 1);
    gl_Position.z *= 1.004;  // nearer in depth alone: lifting it would make it hover
    gl_ViewportIndex = gl_InstanceID;
}
