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

void shine(inout Reflected sum, Surface s, vec3 toLight, vec3 colour) {
    float nl = max(dot(s.normal, toLight), 0.0), nv = max(dot(s.normal, s.toEye), 1e-4);
    vec3 halfway = normalize(toLight + s.toEye);
    float nh = max(dot(s.normal, halfway), 0.0), a = s.roughness * s.roughness;
    float spread = a / (nh * nh * (a * a - 1) + 1);
    float visible = 0.5 / max(mix(2 * nl * nv, nl + nv, a), 1e-5);
    float grazing = 1 - max(dot(s.toEye, halfway), 0.0);
    vec3 fresnel = mix(s.specular, vec3(1), grazing * grazing * grazing * grazing * grazing);
    colour *= nl / PI;
    sum.diffuse += colour * s.diffuse;
    sum.specular += colour * fresnel * (spread * spread * visible);
}

float sunlit(Surface s) {
    float lit = 0, weight = 1;
    float slant = 1 - abs(dot(s.facing, sunDirections[0].xyz));
    for (uint i = 0; i < cascades && weight > 0; i++) {
        vec3 lifted = s.position + (s.facing * (1 + 1.5 * slant) + sunDirections[0].xyz) * shadowTexels[i];
        vec3 at = (clipFromWorld[2 + i] * vec4(lifted, 1)).xyz;
        float edge = max(max(abs(at.x), abs(at.y)), abs(2 * at.z - 1));
        float share = weight * clamp((0.98 - edge) * 10, 0.0, 1.0);
        if (share == 0) continue;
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

void addLamps(inout Reflected sum, Surface s) {
    vec3 p = s.position - clusterCentre.xyz;
    uint start = clustered != 0 ? cellStart(cellAt(p)) : 0;
    uint count = clustered != 0 ? clusters[start] : lights;
    for (uint i = 0; i < count; i++) {
        uint index = clustered != 0 ? clusters[start + 1 + i] : i;
        vec3 toLight = lamps[index].position - p;
        float squared = dot(toLight, toLight), range = lamps[index].range;
        if (squared >= range * range || dot(toLight, s.normal) <= 0) continue;
        Lamp lamp = lamps[index];
        float away = sqrt(squared), window = squared / (range * range);
        toLight /= away;
        window = 1 - window * window;
        window = lamp.edge > 0 ? min((range - away) / lamp.edge, 1.0) : window * window;
        float cosine = dot(-toLight, lamp.direction.xyz);
        float cone = smoothstep(0.0, 1.0, cosine * lamp.cone.x + lamp.cone.y);
        if (lamp.exponent > 0) cone *= pow(max(cosine, 1e-6), lamp.exponent);
        away = max(away + lamp.radius, 0.1);
        shine(sum, s, toLight, lamp.colour * (cone * window / (away * away)));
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
    Reflected sum = Reflected(matte * s.diffuse * (1 - mirrored) * s.occlusion, mirror * mirrored * s.occlusion);
    for (uint i = 0; i < suns; i++) {
        if (dot(s.normal, sunDirections[i].xyz) <= 0) continue;
        shine(sum, s, sunDirections[i].xyz, sunColours[i].rgb * (i == 0 && cascades > 0 ? sunlit(s) : 1));
    }
    if (lights > 0) addLamps(sum, s);
    return sum;
}
