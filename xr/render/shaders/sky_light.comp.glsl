// Level -1 paints the sky into a cube. The others blur that: for each roughness, and last for matte.
#include "frame.glsl"
#include "skies.glsl"
layout(local_size_x = 8, local_size_y = 8) in;
layout(location = 0) uniform int level;
layout(binding = 0, rgba16f) writeonly uniform imageCube cube;
layout(binding = 14) uniform samplerCube sharp;
const int MATTE_LEVEL = 4, SAMPLES = 48;

vec3 directionOf(uvec3 texel) {
    vec2 p = (vec2(texel.xy) + 0.5) / imageSize(cube) * 2 - 1;
    vec3 faces[6] = {
        vec3(1, -p.y, -p.x), vec3(-1, -p.y, p.x), vec3(p.x, 1, p.y),
        vec3(p.x, -1, -p.y), vec3(p.x, -p.y, 1), vec3(-p.x, -p.y, -1)};
    return normalize(faces[texel.z]);
}

vec3 blurred(vec3 n) {
    vec3 x = normalize(cross(abs(n.y) < 0.99 ? vec3(0, 1, 0) : vec3(1, 0, 0), n)), y = cross(n, x);
    float a = pow(level / 3.0, 2.0);
    vec4 sum = vec4(0);
    for (int i = 0; i < SAMPLES; i++) {
        float u = (i + 0.5) / SAMPLES, around = 2.39996 * i;
        bool matte = level == MATTE_LEVEL;
        float cosine = sqrt((1 - u) / (matte ? 1 : 1 + (a * a - 1) * u));
        vec3 d = n * cosine + (x * cos(around) + y * sin(around)) * sqrt(1 - cosine * cosine);
        if (!matte) d = reflect(-n, d);
        sum += vec4(textureLod(sharp, d, min(1.5 + 1.5 * level, 5.0)).rgb, 1) * (matte ? 1 : max(dot(n, d), 0.0));
    }
    return sum.rgb / sum.w;
}

void main() {
    vec3 d = directionOf(gl_GlobalInvocationID), colour;
    if (level < 0) colour = ambientTexture != NONE ? panorama(ambientTexture, d, 0.002) : skyColour(d, false);
    else colour = level == 0 ? textureLod(sharp, d, 0.0).rgb : blurred(d);
    imageStore(cube, ivec3(gl_GlobalInvocationID), vec4(colour, 1));
}
