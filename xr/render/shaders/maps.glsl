// A material's maps. The arrays all repeat and filter, so other sampling is done here.
#include "arrays.glsl"
const uint CLAMP = 1, MIRROR = 2, SECOND_SET = 64, NEAREST = 128, INVERTED = 256, NOT_COLOUR = 512, TRANSFORMED = 1024;

struct Place {
    vec4 uvs, dx, dy;  // both sets, and how they change across the screen
};

Place placeOf(vec4 uvs) {
    return Place(uvs, dFdx(uvs), dFdy(uvs));
}

// Whether the GPU can work out the slopes for itself, which is quicker.
bool isPlain(Map map) {
#ifdef SOFTWARE  // it reads no material for the pixels just outside a triangle
    if ((map.options & (SECOND_SET | TRANSFORMED)) != 0) return false;
#endif
    return (map.options & (15u | NEAREST)) == 0;
}

// Rows: the map's coordinates, and their two derivatives.
mat3x2 placeIn(Map map, Place place) {
    bool second = (map.options & SECOND_SET) != 0;
    mat2 turn = transpose(mat2(map.u.xy, map.v.xy));
    return mat3x2(
        turn * (second ? place.uvs.zw : place.uvs.xy) + vec2(map.u.z, map.v.z),
        turn * (second ? place.dx.zw : place.dx.xy),
        turn * (second ? place.dy.zw : place.dy.xy));
}

vec4 sampleMap(Map map, mat3x2 at) {
    if ((map.options & (15u | NEAREST)) != 0) {
        float side = sideOf(map.handle);
        uvec2 wrap = uvec2(map.options, map.options >> 2) & 3u;
        float margin = clamp(max(length(at[1]), length(at[2])), 0.5 / side, 0.5);
        vec2 uv = mix(at[0], 1 - abs(mod(at[0], 2.0) - 1), equal(wrap, uvec2(MIRROR)));
        at[0] = mix(clamp(uv, margin, 1 - margin), uv, equal(wrap, uvec2(0)));
        if ((map.options & NEAREST) != 0) at[0] = (floor(at[0] * side) + 0.5) / side;
    }
    return fetch(map.handle, at[0], at[1], at[2]);
}

// The arrays decode every texture as a colour, and these two undo that for the others.
vec3 channelsOf(Map map, vec4 texel) {
    return (map.options & NOT_COLOUR) != 0 ? toEncoded(texel.rgb) : texel.rgb;
}

float channelOf(Map map, vec4 texel) {
    uint channel = map.options >> 4 & 3u;
    float value = channel < 2 ? (channel == 0 ? texel.r : texel.g) : (channel == 2 ? texel.b : texel.a);
    if ((map.options & NOT_COLOUR) != 0 && channel < 3) value = toEncoded(vec3(value)).x;
    return (map.options & INVERTED) != 0 ? 1 - value : value;
}
