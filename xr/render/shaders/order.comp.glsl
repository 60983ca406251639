// Sorts the first of the depth pass's commands from near to far, so that it writes each pixel once.
#include "frame.glsl"
#include "tables.glsl"
#include "cells.glsl"
const uint THREADS = 256;
layout(local_size_x = THREADS) in;
layout(std430, binding = 7) readonly buffer Records { Record records[]; };
layout(std430, binding = 11) readonly buffer Entries { uint entries[]; };

shared uint keys[THREADS];

void main() {
    uint thread = gl_LocalInvocationID.x, count = min(commandCounts[DEPTH_BATCH], THREADS);
    uint first = DEPTH_BATCH * LEVELS * meshCount;
    Command command;
    if (thread < count) {
        command = commands[first + thread];
        float away = records[entries[command.firstInstance] >> 2].between;
        keys[thread] = floatBitsToUint(away) & ~(THREADS - 1) | thread;  // no two are equal
    }
    memoryBarrierBuffer();
    barrier();
    if (thread >= count) return;
    uint rank = 0;
    for (uint i = 0; i < count; i++) rank += uint(keys[i] < keys[thread]);
    commands[first + rank] = command;
}
