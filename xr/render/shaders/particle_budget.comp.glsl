// Keeps the smallest quads sharp, as far as the budget goes, and lists the rest for the volume.
#include "frame.glsl"
#include "quads.glsl"
#include "volume.glsl"
layout(local_size_x = 64) in;
layout(location = 0) uniform float budget;  // pixels
layout(location = 1) uniform uvec2 tiles;   // of the volume, for each eye

// The volume has limits too: how many times over it is filled, and by how many quads.
const float MOST_FILLS = 150, MOST_QUADS = 8192;

shared float sharpBelow, kept;

void divide() {
    float left = budget / PIXELS_A_UNIT;
    uint bin = 0;
    for (; bin < BINS && bins[bin].x <= left; bin++) left -= bins[bin].x;
    // No quad of the bin that overflows is sharp, or many of one size would break the budget.
    // Only those of the first always are: they are a pixel wide, and the volume would lose them.
    sharpBelow = bin < BINS ? max(float(bin) - 1 + left / bins[bin].x, 1.0) : 2 * BINS;
    vec2 rest = vec2(1e-6);
    for (; bin < BINS; bin++) rest += bins[bin];
    kept = min(min(MOST_FILLS * eyePixels * eyeCount / PIXELS_A_UNIT / rest.x, MOST_QUADS / rest.y), 1.0);
}

void main() {
    if (gl_LocalInvocationIndex == 0) divide();
    barrier();
    uint index = gl_GlobalInvocationID.x;
    if (index == 0 && sharpBelow < BINS) {
        volumeUsed = 1;
        volumeGroups = uint[](tiles.x, tiles.y, eyeCount);
    }
    if (index >= quadCount || quads[index].colour.a == 0) return;
    float sharp = clamp(sharpBelow - quads[index].size, 0.0, 1.0);
    // Those that are kept stand for those that are not. They fade in, since `kept` changes.
    float weight = clamp(3 - 2 * quads[index].chance / kept, 0.0, 1.0) / min(1.25 * kept, 1.0);
    quads[index].sharp = sharp;
    quads[index].coarse = (1 - sharp) * weight;
    if (sharp == 1 || weight == 0) return;
    uint slice = uint(sliceOfQuad(quads[index].centre)), place = atomicAdd(inSlice[slice], 1);
    if (place < MOST_IN_A_SLICE) listed[slice * MOST_IN_A_SLICE + place] = index;
}
