// For each instance: which views see it, at what level of detail, and in which batch.
#include "frame.glsl"
#include "tables.glsl"
#include "cells.glsl"
#include "shadow_cache.glsl"
layout(local_size_x = 128) in;

struct Clip {
    vec3 centre;
    float duration;
    vec3 extent;
    uint frames, palette, rows, weights, columns;
    uint stepped;
};
layout(std430, binding = 0) readonly buffer Entities { Entity entities[]; };
layout(std430, binding = 1) readonly buffer Instances { ivec2 instances[]; };
layout(std430, binding = 2) readonly buffer Parts { Part parts[]; };
layout(std430, binding = 5) readonly buffer Clips { Clip clips[]; };
layout(std430, binding = 7) writeonly buffer Records { Record records[]; };
layout(std430, binding = 16) readonly buffer Poses { vec4 poses[]; };

const float SMALLEST_PIXELS = 0.6;
const float FARTHEST_CASTER = 500;
// Drawing depth first pays only for what is large on screen, and has few corners for its size.
const float SMALLEST_OCCLUDER = 0.25, OCCLUDER_PIXELS_A_CORNER = 50;

bool sees(uint view, vec3 centre, vec3 extent) {
    for (uint side = 4 * view; side < 4 * view + 4; side++) {
        if (dot(planes[side], vec4(centre, 1)) + dot(abs(planes[side].xyz), extent) < 0) return false;
    }
    return true;
}

// Worlds hang a ball in the sky for their sun, which would put everything in its shade.
bool shades(uint view, vec3 centre, vec3 extent) {
    vec3 sun = sunDirections[0].xyz;
    float sunward = dot(sun, centre) - dot(abs(sun), extent);
    bool inDepth = (clipFromWorld[view] * vec4(sun * sunward, 1)).z < 1;
    return (inDepth || sunward < FARTHEST_CASTER) && sees(view, centre, extent);
}

void animate(inout Record record, Entity entity, Part part, Clip clip) {
    float progress = (entity.playing.z + entity.playing.y * time) / max(clip.duration, 1e-6);
    progress = (uint(entity.playing.w) & LOOPS) != 0 ? fract(progress) : clamp(progress, 0.0, 1.0);
    float place = progress * (clip.frames - 1);
    uvec2 pair = min(uint(place), clip.frames - 2) + uvec2(0, 1);
    record.between = place - pair.x;
    if (clip.stepped != 0) record.between = floor(record.between + 1e-3);
    record.frames.xy = clip.palette + (pair * clip.rows + part.joint) * 3;
    if (part.weight >= 0) record.frames.zw = clip.weights + pair * clip.columns + part.weight;
}

uint mixedIn(uint hash, vec4 values) {
    for (int i = 0; i < 4; i++) {
        hash = (hash ^ floatBitsToUint(values[i])) * 0x9E3779B1u;
        hash ^= hash >> 15;
    }
    return hash;
}

// It changes with whatever changes an instance's shadow. Poses are taken to change in every frame.
uint signatureOf(ivec2 instance, Record record, uint level, bool posed) {
    Entity entity = entities[instance.x];
    uint hash = mixedIn(1, vec4(instance.y, level, record.colour.a, posed ? frameNumber : 0));
    for (int i = 0; i < 3; i++) hash = mixedIn(hash, entity.rows[i]);
    if (record.frames.x != NONE) hash = mixedIn(hash, vec4(record.frames.xy, record.between, 0));
    return mixedIn(hash, entity.low);
}

uint enter(uint batch, uint level, uint mesh, uint views) {
    if (views == 0) return 0;
    uint cell = (batch * LEVELS + level) * meshCount + mesh;
    atomicAdd(cells[cell].count, bitCount(views));
    return cell << 4 | views;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index == 0) entryCount = 0;
    if (index >= instanceCount) return;
    places[index] = uint[](0u, 0u, 0u);
    ivec2 instance = instances[index];
    if (instance.x < 0) return;
    Entity entity = entities[instance.x];
    Part part = parts[instance.y];
    uint flags = materials[part.material].flags;
    uint corners = meshes[part.mesh].corners;
    bool sorted = (flags & BLEND) != 0 && corners == 3;
    if (sorted) records[index].views = 0;
    if ((uint(entity.playing.w) & DRAWN) == 0) return;

    for (int i = 0; i < 3; i++) {
        precise float near = entity.rows[i].w - centreHigh[i];
        precise float exact = near + (entity.low[i] - centreLow[i]);
        entity.rows[i].w = exact;
    }
    bool animated = entity.playing.x >= 0 && part.joint >= 0;
    if (animated) {
        part.centre.xyz = clips[uint(entity.playing.x)].centre;
        part.extent.xyz = clips[uint(entity.playing.x)].extent;
    }
    bool posed = (uint(entity.playing.w) & POSED) != 0 && part.joint >= 0;
    uint pose = uint(entity.playing.y);
    if (posed) {
        part.centre.xyz = poses[3 * pose].xyz;
        part.extent.xyz = poses[3 * pose + 1].xyz;
    }
    vec3 centre = transformed(entity.rows, vec4(part.centre.xyz, 1));
    vec3 extent;
    for (int i = 0; i < 3; i++) extent[i] = dot(abs(entity.rows[i].xyz), part.extent.xyz);
    float pixelsInMetre = focalPixels / max(length(max(abs(centre) - extent, 0.0)), 1e-3);
    float size = 2 * length(extent);
    if (size * pixelsInMetre < SMALLEST_PIXELS && corners != 1) return;

    uint seen = 0, shading = 0;
    for (uint eye = 0; eye < eyeCount; eye++) seen |= uint(sees(eye, centre, extent)) << eye;
    if ((uint(entity.playing.w) & CASTS) != 0 && (flags & BLEND) == 0 && corners == 3) {
        for (uint i = 0; i < cascades; i++) {
            shading |= uint(size > 1.5 * shadowTexels[i] && shades(2 + i, centre, extent)) << i;
        }
    }
    if ((seen | shading) == 0) return;

    Record record;
    mat4 modelFromMesh = transpose(mat4(part.rows[0], part.rows[1], part.rows[2], vec4(0, 0, 0, 1)));
    for (int i = 0; i < 3; i++) record.rows[i] = entity.rows[i] * modelFromMesh;
    mat3 axes = transpose(mat3(record.rows[0].xyz, record.rows[1].xyz, record.rows[2].xyz));
    bool mirrored = determinant(axes) < 0;
    record.colour = materials[part.material].colour * ((flags & TINTED) != 0 ? entity.colour : vec4(1));
    record.material = uint(part.material) | (mirrored ? MIRRORED : 0u) | (corners < 3 ? THIN : 0u);
    record.views = seen | uint(entity.playing.w) >> 8 << 16;
    if ((flags & PROJECTED) != 0) record.material |= WITHOUT_UVS;
    record.mesh = part.mesh;
    record.between = 0;
    record.frames = uvec4(NONE);
    if (animated) {
        record.rows = entity.rows;
        animate(record, entity, part, clips[uint(entity.playing.x)]);
    }
    if (posed) {
        record.rows = entity.rows;
        record.frames.x = 3 * (pose + 1 + part.joint);
        record.between = poses[3 * pose].w;
    }
    if (!animated && !posed) record.between = length(abs(centre) + extent / 2);
    records[index] = record;
    if (sorted) {
        if (record.colour.a >= SOLID_ALPHA && solidWhereOpaque(part.material)) {
            places[index][0] = enter(CUT_OUT_BATCH, 0, part.mesh, seen);
        }
        return;
    }

    float stretch = max(length(axes[0]), max(length(axes[1]), length(axes[2])));
    vec4 strays = meshes[part.mesh].error * stretch * pixelsInMetre;
    uvec3 passes = uvec3(lessThan(strays.yzw, vec3(detailPixels)));
    uint level = min(passes.x + passes.y + passes.z, meshes[part.mesh].levels - 1u);

    uint signature = shading != 0 ? signatureOf(instance, record, level, posed) : 0;
    for (uint left = shading; left != 0; left &= left - 1) atomicAdd(signatures[findLSB(left)], signature);

    bool twoSided = (flags & TWO_SIDED) != 0, masked = (flags & MASK) != 0;
    uint batch = (animated || posed || (flags & HAS_DETAIL) != 0 ? RICH_BATCH : PLAIN_BATCH) + uint(twoSided);
    // A mirrored mesh winds the other way, so its back faces are left to the fragment shader.
    // Projections go there too, so that the usual shaders need not know of them.
    if (masked || (mirrored && !twoSided) || (flags & PROJECTED) != 0) batch = CUT_OUT_BATCH;
    if (corners < 3) batch = corners == 2 ? LINE_BATCH : POINT_BATCH;
    float pixels = min(size * pixelsInMetre, 2 * focalPixels);
    bool occludes = batch < CUT_OUT_BATCH && !animated && !posed && pixels > SMALLEST_OCCLUDER * focalPixels
        && pixels * pixels > OCCLUDER_PIXELS_A_CORNER * meshes[part.mesh].count[level];
    places[index] = uint[](
        enter(batch, level, part.mesh, seen),
        enter(SHADOW_BATCH + uint(masked), level, part.mesh, shading),
        enter(DEPTH_BATCH, level, part.mesh, occludes ? seen : 0u));
}
