// Adds up the listed quads along each ray, a slice at a time, from near to far.
#include "frame.glsl"
#include "quads.glsl"
#include "sprites.glsl"
#include "volume.glsl"
const uint TILE = 8, THREADS = TILE * TILE;
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(binding = 0, rgba16f) writeonly uniform image3D result;

// Sums are whole numbers, so that the order of the lists cannot change the picture.
const float FIXED_ONE = 16384;
shared uint nearby[THREADS], nearbyCount;

vec3 rayThrough(vec2 texel, vec2 size) {
    uint first = 3 * gl_WorkGroupID.z;
    vec2 at = 2 * texel / size - 1;
    return normalize((rays[first] * at.x + rays[first + 1] * at.y + rays[first + 2]).xyz);
}

bool touches(uint index, vec3 axis, float spread) {
    vec3 centre = quads[index].centre - eyes[gl_WorkGroupID.z].xyz;
    float reach = length(quads[index].right + quads[index].up), along = dot(centre, axis);
    return along > -reach && length(centre - along * axis) < reach + spread * (length(centre) + reach);
}

// The light that a quad gives a ray and, in w, its optical depth.
vec4 met(Quad quad, vec3 ray, float texelAngle) {
    vec3 centre = quad.centre - eyes[gl_WorkGroupID.z].xyz, normal = cross(quad.right, quad.up);
    float away = dot(centre, normal) / dot(ray, normal), texel = away * texelAngle;
    // Under a texel it would flicker, so it grows and pales instead.
    vec2 sides = vec2(length(quad.right), length(quad.up)), drawn = max(sides, texel);
    vec3 hit = ray * away - centre;
    vec2 at = vec2(dot(hit, quad.right), dot(hit, quad.up)) / sides / drawn;
    if (!(away > 0 && abs(at.x) < 1 && abs(at.y) < 1)) return vec4(0);
    vec2 uv = vec2(0.5 + 0.5 * at.x, mix(quad.firstV, quad.lastV, 0.5 + 0.5 * at.y));
    float blur = 0.5 * texel / min(drawn.x, drawn.y);
    vec4 dab = quad.colour * (quad.handle == NONE ? softDisc(uv) : fetchBlurred(quad.handle, withinSprite(uv), blur));
    float amount = quad.covering == 0 ? dab.a : -log(max(1 - dab.a, 1e-3));
    return vec4(dab.rgb, quad.covering) * amount * quad.coarse * (sides.x * sides.y) / (drawn.x * drawn.y);
}

void main() {
    vec2 size = vec2(imageSize(result).xy) / vec2(eyeCount, 1), texel = gl_GlobalInvocationID.xy + 0.5;
    vec3 ray = rayThrough(texel, size), axis = rayThrough((gl_WorkGroupID.xy + 0.5) * TILE, size);
    float texelAngle = distance(ray, rayThrough(texel + vec2(0.7), size));
    float tileAngle = TILE * 2 * length(rays[3 * gl_WorkGroupID.z + 1].xyz) / size.y;
    vec4 sum = vec4(0, 0, 0, 1);
    uvec4 next = uvec4(0);
    for (uint slice = 0; slice < SLICES; slice++) {
        uvec4 here = next;
        next = uvec4(0);
        uint count = min(inSlice[slice], MOST_IN_A_SLICE);
        for (uint start = 0; start < count; start += THREADS) {
            if (gl_LocalInvocationIndex == 0) nearbyCount = 0;
            barrier();
            if (start + gl_LocalInvocationIndex < count) {
                uint index = listed[slice * MOST_IN_A_SLICE + start + gl_LocalInvocationIndex];
                if (touches(index, axis, tileAngle)) nearby[atomicAdd(nearbyCount, 1)] = index;
            }
            barrier();
            for (uint i = 0; i < nearbyCount; i++) {
                Quad quad = quads[nearby[i]];
                vec4 amount = min(met(quad, ray, texelAngle), 16.0) * FIXED_ONE;
                // It is shared with the next slice, so that nothing jumps when it moves there.
                float onward = fract(sliceOfQuad(quad.centre));
                here += uvec4(amount * (1 - onward) + 0.5);
                next += uvec4(amount * onward + 0.5);
            }
            barrier();
        }
        vec4 layer = vec4(here) / FIXED_ONE;
        float through = exp(-layer.w);
        sum = vec4(sum.rgb + sum.w * layer.rgb * (layer.w > 1e-3 ? (1 - through) / layer.w : 1), sum.w * through);
        ivec2 place = ivec2(texel) + ivec2(gl_WorkGroupID.z * size.x, 0);
        imageStore(result, ivec3(place, slice), min(sum, 6e4));
    }
}
