// glTF's metallic-roughness model, lit by suns, lamps and the sky.
#include "lamps.glsl"
layout(std430, binding = 14) readonly buffer Clusters { uint clusters[]; };
layout(binding = 12) uniform sampler2DShadow shadowMap;
layout(binding = 13) uniform samplerCube environment;
const float ROUGHEST_LEVEL = 3, MATTE_LEVEL = 4;

struct Surface {
    vec3 position, normal, facing, toEye;  // `facing` is the normal before any map
    vec3 diffuse, specular;
    float roughness, occlusion;
};

// Kept apart, since a see-through surface dims only the first.
struct Reflected {
    vec3 diffuse, specular;
};

// What the lights add up to, before the surface's colours and the division by pi.
struct Shine {
    vec3 matte, gloss, grazing;
};

// It runs for every lamp at every pixel, so it needs no halfway vector and only one division.
void shine(inout Shine sum, Surface s, vec3 toLight, float nl, vec3 colour) {
    float nv = dot(s.normal, s.toEye), lv = dot(toLight, s.toEye), a = s.roughness * s.roughness;
    float halved = inversesqrt(max(2 + 2 * lv, 1e-6)), nh = clamp((nl + nv) * halved, 0.0, 1.0);
    float spread = nh * nh * (a * a - 1) + 1, grazing = 1 - (1 + lv) * halved;
    nv = max(nv, 1e-4);
    float gloss = 0.5 * a * a / (spread * spread * max(mix(2 * nl * nv, nl + nv, a), 1e-5));
    colour *= nl;
    sum.matte += colour;
    sum.gloss += colour * gloss;
    sum.grazing += colour * (gloss * grazing * (grazing * grazing) * (grazing * grazing));
}

float sunlit(Surface s) {
    float lit = 0, weight = 1;
    float slant = 1 - abs(dot(s.facing, sunDirections[0].xyz));
    for (uint i = 0; i < cascades && weight > 0; i++) {
        vec3 lifted = s.position + (s.facing * (1 + 1.5 * slant) + sunDirections[0].xyz) * shadowTexels[i];
        // A cascade moves in steps. Its edge is measured from the viewer, so that no step shows.
        vec3 at = mat3(clipFromWorld[2 + i]) * lifted;
        float edge = max(max(abs(at.x), abs(at.y)), abs(2 * at.z));
        float share = weight * clamp((0.95 - edge) * 10, 0.0, 1.0);
        if (share == 0) continue;
        at += clipFromWorld[2 + i][3].xyz;
        vec2 texel = 0.6 / vec2(textureSize(shadowMap, 0));
        at.xy = vec2((at.x * 0.5 + 0.5 + i) / cascades, at.y * 0.5 + 0.5);
        for (int tap = 0; tap < 4; tap++) {
            vec2 step = vec2(tap & 1, tap >> 1) * 2 - 1;
            lit += share / 4 * textureLod(shadowMap, vec3(at.xy + step * texel, at.z), 0.0);
        }
        weight -= share;
    }
    return lit + weight;
}

void addLamps(inout Shine sum, Surface s) {
    vec3 p = s.position - clusterCentre.xyz;
    uint start = clustered != 0 ? cellStart(cellAt(p)) : 0;
    uint count = clustered != 0 ? clusters[start] : lights;
    for (uint i = 0; i < count; i++) {
        Lamp lamp = lamps[clustered != 0 ? clusters[start + 1 + i] : i];
        vec3 toLight = lamp.position - p;
        float squared = dot(toLight, toLight), nearness = inversesqrt(squared), away = squared * nearness;
        toLight *= nearness;
        float nl = dot(toLight, s.normal), cosine = -dot(toLight, lamp.direction.xyz);
        float cone = min(cosine * lamp.cone.x + lamp.cone.y, 1.0);
        if (!(min(min(lamp.range - away, nl), cone) > 0)) continue;
        float strength = cone * cone * (3 - 2 * cone);
        if (lamp.edge > 0) strength *= min((lamp.range - away) / lamp.edge, 1.0);
        else {
            float window = squared / (lamp.range * lamp.range);
            strength *= (1 - window * window) * (1 - window * window);
        }
        if (lamp.exponent > 0) strength *= pow(max(cosine, 1e-6), lamp.exponent);
        away = max(away + lamp.radius, 0.1);
        shine(sum, s, toLight, nl, lamp.colour * (strength / (away * away)));
    }
}

Reflected reflected(Surface s) {
    vec3 matte = ambient.rgb, mirror = ambient.rgb;
    if (ambient.w > 0) {
        vec3 bounce = mix(reflect(-s.toEye, s.normal), s.normal, s.roughness * s.roughness);
        matte += skyLight.rgb * textureLod(environment, transformed(ambientTurn, vec4(s.normal, 0)), MATTE_LEVEL).rgb;
        mirror += skyLight.rgb * textureLod(environment, transformed(ambientTurn, vec4(bounce, 0)), s.roughness * ROUGHEST_LEVEL).rgb;
    }
    // Karis's fit to the share of light from all round that a rough surface mirrors.
    vec4 r = s.roughness * vec4(-1, -0.0275, -0.572, 0.022) + vec4(1, 0.0425, 1.04, -0.04);
    float nv = max(dot(s.normal, s.toEye), 0.0);
    vec2 fit = vec2(-1.04, 1.04) * (min(r.x * r.x, exp2(-9.28 * nv)) * r.x + r.y) + r.zw;
    vec3 mirrored = max(s.specular * fit.x + fit.y, 0.0);
    Shine sum = Shine(vec3(0), vec3(0), vec3(0));
    for (uint i = 0; i < suns; i++) {
        float nl = dot(s.normal, sunDirections[i].xyz);
        float lit = nl <= 0 ? 0 : i == 0 && cascades > 0 ? sunlit(s) : 1;
        if (lit > 0) shine(sum, s, sunDirections[i].xyz, nl, sunColours[i].rgb * lit);
    }
    if (lights > 0) addLamps(sum, s);
    return Reflected(
        s.diffuse * (matte * (1 - mirrored) * s.occlusion + sum.matte / PI),
        mirror * mirrored * s.occlusion + mix(sum.grazing, sum.gloss, s.specular) / PI);
}
