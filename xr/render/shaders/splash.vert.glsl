// The splash screen's card, for one eye.
layout(location = 0) uniform vec4 corners[4];
out vec2 uv;

void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = corners[gl_VertexID];
}
