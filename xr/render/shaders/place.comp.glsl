// Lists each instance under its command, once for each view that sees it.
// It also finds which cascades are outdated, now that their signatures are complete.
#include "frame.glsl"
#include "cells.glsl"
#include "shadow_cache.glsl"
layout(local_size_x = 128) in;
layout(std430, binding = 11) writeonly buffer Entries { uint entries[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < cascades) {
        uint signature = signatures[index] + shadowKeys[index] + uploads * 0x9E3779B1u;
        outdated[index] = uint(signature != drawnSignatures[index]);
        drawnSignatures[index] = signature;
        signatures[index] = 0;
    }
    if (index >= instanceCount) return;
    for (int pass = 0; pass < 3; pass++) {
        uint place = places[index][pass], views = place & 15u;
        if (views == 0) continue;
        uint entry = atomicAdd(cells[place >> 4].cursor, bitCount(views));
        for (; views != 0; views &= views - 1) entries[entry++] = index << 2 | uint(findLSB(views));
    }
}
