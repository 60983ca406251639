// Puts the rows of the entities that changed in their places.
#include "tables.glsl"
layout(local_size_x = 64) in;
layout(location = 0) uniform uint count;
layout(std430, binding = 0) writeonly buffer Entities { Entity entities[]; };
layout(std430, binding = 12) readonly buffer Staging { Entity staged[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < count) entities[uint(staged[index].low.w)] = staged[index];
}
