// Lists each instance under its command, once for each view that sees it.
#include "frame.glsl"
#include "cells.glsl"
layout(local_size_x = 128) in;
layout(std430, binding = 11) writeonly buffer Entries { uint entries[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= instanceCount) return;
    for (int pass = 0; pass < 3; pass++) {
        uint place = places[index][pass], views = place & 15u;
        if (views == 0) continue;
        uint entry = atomicAdd(cells[place >> 4].cursor, bitCount(views));
        for (; views != 0; views &= views - 1) entries[entry++] = index << 2 | uint(findLSB(views));
    }
}
