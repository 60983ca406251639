#version 330
// Even instances are the left eye's, and odd ones the right eye's.
uniform mat4 p3d_ViewMatrix, p3d_ProjectionMatrix;
uniform samplerBuffer still, moving, colours;
uniform isamplerBuffer listed;
uniform int starts[192];
uniform int node, movers;
uniform float eyeSpacing;
in vec4 p3d_Vertex;
in vec3 p3d_Normal;
out vec3 normal;
flat out vec3 colour;

vec3 rotated(vec4 q, vec3 v) {
    return v + 2 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

vec4 texel(int entity, int part) {
    int index = 2 * entity + part;
    return entity < movers ? texelFetch(moving, index) : texelFetch(still, index);
}

void main() {
    int entity = texelFetch(listed, starts[node] + gl_InstanceID / 2).x;
    float side = (gl_InstanceID & 1) * 2 - 1;
    vec4 place = texel(entity, 0), rotation = texel(entity, 1);
    vec4 seen = p3d_ViewMatrix * vec4(place.xyz + rotated(rotation, p3d_Vertex.xyz * place.w), 1);
    seen.x -= side * eyeSpacing / 2;
    gl_Position = p3d_ProjectionMatrix * seen;
    gl_Position.x = (gl_Position.x + side * gl_Position.w) / 2;
    gl_ClipDistance[0] = side * gl_Position.x;
    normal = rotated(rotation, p3d_Normal);
    colour = texelFetch(colours, entity).rgb;
}
