// What holds for a whole frame. Positions are in world axes, about the point between the eyes.
layout(std140, row_major, binding = 0) uniform Frame {
    mat4 clipFromWorld[6];  // two eyes, then the cascades
    vec4 planes[24];        // the four sides of each
    vec4 eyes[2];
    vec4 rays[6];           // for each eye: per unit of clip x, of clip y, and at the middle
    vec4 centreHigh, centreLow;
    vec4 sunDirections[4], sunColours[4];
    vec4 shadowTexels;
    uvec4 shadowKeys;       // each changes when its cascade moves or turns
    vec4 ambient;           // w: how much comes from the sky
    vec4 fog;               // w: density
    vec4 fogShape;          // the viewer's height above its base, its falloff, its cover of the sky
    vec4 glare;             // w: sharpness
    vec4 sky;               // w: clouds
    vec4 skySun;
    vec4 skyTurn[3], ambientTurn[3];
    vec4 skyLight;          // that share of the sky's light, tinted
    vec4 clusterCentre;
    vec4 darkening;         // vignette, fade
    vec2 perPixel;          // one over an eye's size, where there is bloom or a volume
    float bloomShows;
    float volumeMargin;     // half a texel of the particles' volume, or 0 where there is none
    float eyePixels, rigScale;
    uint spanCount, quadCount;
    float time, exposure, focalPixels, detailPixels;
    uint eyeCount, cascades, suns, lights;
    uint instanceCount, meshCount, toneMap, clustered;
    uint skyTexture, ambientTexture, liveSky, samples;
    uint uploads;           // it changes whenever a mesh or a texture does
    uint frameNumber;
};

const float PI = 3.14159265;
const uint NONE = 0xFFFFFFFFu;

vec3 toLinear(vec3 c) {
    return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), greaterThan(c, vec3(0.04045)));
}

vec3 toEncoded(vec3 c) {
    return mix(c * 12.92, 1.055 * pow(c, vec3(1 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
}

vec3 transformed(vec4 rows[3], vec4 v) {
    return vec3(dot(rows[0], v), dot(rows[1], v), dot(rows[2], v));
}

vec3 random3(uvec3 v) {
    v = v * 1664525u + 1013904223u;
    v += v.yzx * v.zxy;
    v ^= v >> 16;
    v.x += v.y * v.z;
    v.y += v.z * v.x;
    v.z += v.x * v.y;
    return vec3(v >> 8) / 16777216.0;
}
