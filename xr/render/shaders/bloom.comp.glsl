// The steps from a small picture of the world to its bloom. Each eye is a layer.
layout(local_size_x = 8, local_size_y = 8) in;
layout(location = 0) uniform ivec2 task;  // the step, and the level that it writes
layout(location = 1) uniform vec3 shape;  // the threshold, the blur's deviation in texels, the intensity
layout(binding = 0, rgba16f) writeonly uniform image2DArray result;
layout(binding = 16) uniform sampler2DArray blurred;
layout(binding = 17) uniform sampler2DArray halfBlurred;
layout(binding = 18) uniform sampler2DMS picture;
const int EXTRACT = 0, ACROSS = 1, DOWN = 2, COMBINE = 3;
const int LEVELS = 3;
const float BRIGHTEST = 16;  // more would make small highlights sparkle

// Each sample is judged alone, so that a thin light gives the same bloom wherever it falls.
vec3 brightPart(ivec2 texel) {
    vec3 sum = vec3(0);
    int samples = textureSamples(picture);
    for (int i = 0; i < samples; i++) {
        vec3 c = texelFetch(picture, texel, i).rgb;
        c = mix(min(c, 6e4), vec3(0), isnan(c));
        float brightness = (c.r + c.g + c.b) / 3, capped = min(brightness, BRIGHTEST);
        sum += c * capped / max(brightness, 1e-6) * clamp((capped - shape.x) / 4, 0.0, 1.0);
    }
    return sum / samples;
}

// One filtered read between two texels takes both, each with its weight.
vec3 gaussian(sampler2DArray source, int level, vec3 at, vec2 stride) {
    vec4 sum = vec4(textureLod(source, at, level).rgb, 1);
    for (int i = 1; i < 2.5 * shape.y + 1; i += 2) {
        vec2 pair = vec2(i, i + 1), weights = exp(-0.5 * pair * pair / (shape.y * shape.y));
        float weight = max(weights.x + weights.y, 1e-20);
        for (int side = -1; side <= 1; side += 2) {
            vec2 uv = at.xy + stride * side * (i + weights.y / weight);
            if (uv == clamp(uv, 0.0, 1.0)) sum += vec4(textureLod(source, vec3(uv, at.z), level).rgb, 1) * weight;
        }
    }
    return sum.rgb / sum.w;
}

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    ivec2 size = imageSize(result).xy;
    if (any(greaterThanEqual(texel.xy, size))) return;
    vec3 at = vec3((texel.xy + 0.5) / size, texel.z), c = vec3(0);
    if (task.x == EXTRACT) c = brightPart(ivec2(texel.x + texel.z * size.x, texel.y));
    else if (task.x == ACROSS) c = gaussian(blurred, max(task.y - 1, 0), at, vec2(1.0 / size.x, 0));
    else if (task.x == DOWN) c = gaussian(halfBlurred, task.y, at, vec2(0, 1.0 / size.y));
    else for (int level = 0; level < LEVELS; level++) c += textureLod(blurred, at, level).rgb * shape.z / LEVELS;
    imageStore(result, texel, vec4(c, 1));
}
