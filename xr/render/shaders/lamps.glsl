// Point and spot lights, about `clusterCentre`, and the grid whose cells list them.
struct Lamp {
    vec3 position;
    float range;
    vec3 colour;
    float radius;
    vec4 direction;
    vec2 cone;  // the cosine's scale and offset
    float exponent, edge;
};
layout(std430, binding = 13) readonly buffer Lamps { Lamp lamps[]; };

// Cells widen with distance, and the outermost have no end.
const ivec3 GRID = ivec3(32, 16, 32);
const vec3 CELLS_IN_AN_OCTAVE = vec3(3.2, 2.0, 3.2);
const float FIRST_OCTAVE = 6.0;
const uint CELL_WORDS = 64;

uint cellStart(ivec3 cell) {
    return ((cell.z * GRID.y + cell.y) * GRID.x + cell.x) * CELL_WORDS;
}

ivec3 cellAt(vec3 p) {
    vec3 steps = sign(p) * log2(1 + abs(p) / FIRST_OCTAVE) * CELLS_IN_AN_OCTAVE;
    return clamp(ivec3(floor(steps)) + GRID / 2, ivec3(0), GRID - 1);
}

vec3 cellCorner(ivec3 cell) {
    vec3 steps = vec3(cell - GRID / 2);
    vec3 reach = (exp2(abs(steps) / CELLS_IN_AN_OCTAVE) - 1) * FIRST_OCTAVE;
    return sign(steps) * mix(reach, vec3(1e9), equal(abs(cell - GRID / 2), GRID / 2));
}
