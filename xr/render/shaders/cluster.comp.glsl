// Lists, for each cell of the grid, the lamps that reach it.
#include "frame.glsl"
#include "lamps.glsl"
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(std430, binding = 14) writeonly buffer Clusters { uint clusters[]; };

bool reaches(Lamp lamp, vec3 low, vec3 high) {
    if (distance(lamp.position, clamp(lamp.position, low, high)) >= lamp.range) return false;
    // A spot's cone must meet the ball around the cell.
    vec3 toCell = (low + high) / 2 - lamp.position;
    float away = length(toCell), radius = distance(low, high) / 2;
    if (lamp.cone.x == 0 || radius >= away) return true;
    float offAxis = acos(clamp(dot(toCell, lamp.direction.xyz) / away, -1.0, 1.0));
    return offAxis - asin(radius / away) < acos(clamp(-lamp.cone.y / lamp.cone.x, -1.0, 1.0)) + 0.01;
}

void main() {
    ivec3 cell = ivec3(gl_GlobalInvocationID);
    vec3 low = cellCorner(cell), high = cellCorner(cell + 1);
    uint start = cellStart(cell), count = 0;
    for (uint i = 0; i < lights && count < CELL_WORDS - 1; i++) {
        if (reaches(lamps[i], low, high)) clusters[start + ++count] = i;
    }
    clusters[start] = count;
}
