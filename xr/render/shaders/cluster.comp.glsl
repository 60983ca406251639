#include "frame.glsl"
#include "lamps.glsl"
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(std430, binding = 14) writeonly buffer Clusters { uint clusters[]; };

void main() {
    ivec3 cell = ivec3(gl_GlobalInvocationID);
    vec3 low = cellCorner(cell), high = cellCorner(cell + 1);
    uint start = cellStart(cell), count = 0;
    for (uint i = 0; i < lights && count < CELL_WORDS - 1; i++) {
        vec3 position = lamps[i].position;
        if (distance(position, clamp(position, low, high)) < lamps[i].range) clusters[start + ++count] = i;
    }
    clusters[start] = count;
}
