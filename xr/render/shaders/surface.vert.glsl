#include "frame.glsl"
#include "tables.glsl"
#ifdef SHADOW
#include "shadow_cache.glsl"
#endif
layout(location = 0) in vec3 restPosition;
layout(location = 1) in vec2 restNormal;
layout(location = 2) in vec2 firstUv;
layout(location = 3) in vec2 secondUv;
layout(location = 4) in vec4 vertexColour;
layout(location = 7) in uint entry;
layout(std430, binding = 6) readonly buffer Extras { uvec4 extras[]; };
layout(std430, binding = 7) readonly buffer Records { Record records[]; };
layout(std430, binding = 16) readonly buffer Poses { vec4 poses[]; };
invariant gl_Position;

#if defined(RICH) || !defined(SHADOW)
flat out uint marks;
centroid out vec4 colour;
#endif
#ifndef SHADOW
flat out float glow;
out vec3 position;
centroid out vec3 normal;
#endif
#ifdef RICH
out vec4 uvs;
#endif

// Zero where the mesh is shaded flat.
vec3 unpackNormal(vec2 pair) {
    vec3 n = vec3(pair, 32767 - abs(pair.x) - abs(pair.y));
    n.xy += mix(vec2(min(n.z, 0.0)), vec2(max(-n.z, 0.0)), lessThan(pair, vec2(0)));
    return pair.x < -32767.5 ? vec3(0) : normalize(n);
}

float extra(uint index) {
    return uintBitsToFloat(extras[index >> 2][index & 3u]);
}

void animate(Record record, inout vec3 p, inout vec3 n) {
    Mesh mesh = meshes[record.mesh];
    uint vertex = gl_VertexID - mesh.base;
    uvec4 joints = uvec4(0);
    vec4 weights = vec4(1, 0, 0, 0);
    if (mesh.skin != NONE) {
        uvec4 bound = extras[mesh.skin + 2 * vertex], pulls = extras[mesh.skin + 2 * vertex + 1];
        p = uintBitsToFloat(bound.xyz);
        n = unpackNormal(vec2(int(bound.w << 16) >> 16, int(bound.w) >> 16));
        joints = uvec4(pulls.x & 0xFFFFu, pulls.x >> 16, pulls.y & 0xFFFFu, pulls.y >> 16);
        weights = vec4(unpackUnorm2x16(pulls.z), unpackUnorm2x16(pulls.w));
    }
    bool posed = record.frames.y == NONE;
    for (uint target = 0; (posed || record.frames.z != NONE) && target < mesh.targets; target++) {
        float weight = record.between;
        if (!posed) weight = mix(extra(record.frames.z + target), extra(record.frames.w + target), weight);
        if (weight == 0) continue;
        uint at = mesh.morphs * 4 + (target * mesh.vertices + vertex) * 6;
        p += weight * vec3(extra(at), extra(at + 1), extra(at + 2));
        n += weight * vec3(extra(at + 3), extra(at + 4), extra(at + 5));
    }
    vec4 rows[3] = {vec4(0), vec4(0), vec4(0)};
    for (int j = 0; j < 4 && weights[j] > 0; j++) {
        for (uint i = 0; i < 3; i++) {
            uvec2 at = record.frames.xy + 3 * joints[j] + i;
            if (posed) rows[i] += weights[j] * poses[at.x];
            else rows[i] += weights[j] * mix(uintBitsToFloat(extras[at.x]), uintBitsToFloat(extras[at.y]), record.between);
        }
    }
    p = transformed(rows, vec4(p, 1));
    n = transformed(rows, vec4(n, 0));
}

void main() {
    uint view = entry & 3u;
    gl_ViewportIndex = int(view);
#ifdef SHADOW
    gl_Position = vec4(2, 2, 2, 1);
    if (outdated[view] == 0) return;
#endif
    Record record = records[entry >> 2];
    vec3 p = restPosition, n = unpackNormal(restNormal);
#if defined(RICH) || defined(SHADOW)
    if (record.frames.x != NONE) animate(record, p, n);
#endif
    p = transformed(record.rows, vec4(p, 1));
#if defined(RICH) || !defined(SHADOW)
    marks = record.material | (view == 1 ? SECOND_EYE : 0u);
    colour = record.colour * vec4(toLinear(vertexColour.rgb), vertexColour.a);
#endif
#ifdef RICH
    uvs = vec4(firstUv, secondUv);
#if defined(CUT_OUT) || defined(BLENDED) || defined(SHADOW)
    if ((record.material & WITHOUT_UVS) != 0) {
        uint index = record.material & MATERIAL_BITS;
        vec3 at = transformed(materials[index].projection, vec4(restPosition, 1));
        uvs = (materials[index].flags & TRIPLANAR) != 0 ? at.xyzz : at.xyxy;
    }
#endif
#endif
#ifdef SHADOW
    gl_Position = clipFromWorld[2 + view] * vec4(p, 1);
#else
    gl_Position = clipFromWorld[view] * vec4(p, 1);
    position = p;
    glow = float(record.views >> 16) / 256;
    // The cofactors turn a normal rightly under any stretch.
    vec3 a = record.rows[0].xyz, b = record.rows[1].xyz, c = record.rows[2].xyz;
    n = vec3(dot(cross(b, c), n), dot(cross(c, a), n), dot(cross(a, b), n));
    n *= sign(dot(a, cross(b, c)));
    normal = dot(n, n) > 0 ? normalize(n) : n;
#endif
#ifdef BLENDED
    if ((record.views >> view & 1u) == 0) gl_Position = vec4(2, 2, 2, 1);
#endif
}
