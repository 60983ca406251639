// A frame's particles as quads. Each is drawn sharp, or in the coarse volume, or partly in both.
struct Quad {
    vec3 centre;
    float size;     // its narrower side on screen, as a place among the bins
    vec3 right;
    float firstV;
    vec3 up;
    float lastV;
    vec3 twist;     // what keeps a ribbon's segment from being a rectangle
    float chance;   // random, and the same all its life
    vec4 colour;    // with no alpha, it is not drawn at all
    uint handle;
    float covering; // 0 where it only adds light
    float sharp;    // the share of it that is drawn as triangles
    float coarse;   // its weight in the volume
};
layout(std430, binding = 17) buffer Quads { Quad quads[]; };

const uint BINS = 64, SLICES = 32, MOST_IN_A_SLICE = 16384;
const float BINS_IN_AN_OCTAVE = 4, PIXELS_A_UNIT = 512;
layout(std430, binding = 18) buffer Tally {
    uint volumeUsed, volumeGroups[3];
    uvec2 bins[BINS];  // by size: the area that the quads fill, and how many they are
    uint inSlice[SLICES];
    uint listed[];
};
