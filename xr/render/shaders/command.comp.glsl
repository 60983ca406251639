// One group for each batch: a command for each cell that is not empty, the finest (nearest) first.
#include "frame.glsl"
#include "tables.glsl"
#include "cells.glsl"
const uint THREADS = 256;
layout(local_size_x = THREADS) in;

shared uvec2 totals[THREADS];  // commands and entries

void main() {
    uint batch = gl_WorkGroupID.x, thread = gl_LocalInvocationID.x;
    uint inBatch = LEVELS * meshCount, share = (inBatch + THREADS - 1) / THREADS;
    uint start = min(thread * share, inBatch), end = min(start + share, inBatch);
    uvec2 mine = uvec2(0);
    for (uint i = start; i < end; i++) {
        uint count = cells[batch * inBatch + i].count;
        mine += uvec2(count != 0, count);
    }
    totals[thread] = mine;
    barrier();
    if (thread == 0) {
        uvec2 sum = uvec2(0);
        for (uint i = 0; i < THREADS; i++) sum += totals[i];
        commandCounts[batch] = sum.x;
        sum = uvec2(batch * inBatch, atomicAdd(entryCount, sum.y));
        for (uint i = 0; i < THREADS; i++) {
            uvec2 own = totals[i];
            totals[i] = sum;
            sum += own;
        }
    }
    barrier();
    uvec2 next = totals[thread];
    for (uint i = start; i < end; i++) {
        uint count = cells[batch * inBatch + i].count;
        if (count == 0) continue;
        uint mesh = i % meshCount, level = i / meshCount;
        commands[next.x] = Command(meshes[mesh].count[level], count, meshes[mesh].first[level], meshes[mesh].base, next.y);
        cells[batch * inBatch + i] = Cell(0, next.y);  // the count is ready for the next frame
        next += uvec2(1, count);
    }
}
