#include "frame.glsl"
#include "tables.glsl"
#include "maps.glsl"
flat in uint marks;
centroid in vec4 colour;
in vec4 uvs;

void main() {
    uint index = marks & MATERIAL_BITS;
    Place place = placeOf(uvs);
    float alpha = colour.a;
    for (uint left = materials[index].present & 3u; left != 0; left &= left - 1) {
        Map map = materials[index].maps[findLSB(left)];
        vec4 texel = sampleMap(map, placeIn(map, place));
        alpha *= findLSB(left) == COLOUR ? texel.a : channelOf(map, texel);
    }
    if (alpha < materials[index].cutoff - 1e-5) discard;
}
