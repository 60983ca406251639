// The rows that layout.py writes.
struct Entity {
    vec4 rows[3];
    vec4 low;      // the rest of its position; w: its slot
    vec4 colour;
    vec4 playing;  // clip or -1; speed, or where its pose starts; start; flags, and above 8 bits its glow
};
const uint DRAWN = 1, CASTS = 2, LOOPS = 4, POSED = 8;

struct Part {
    vec4 rows[3];
    vec4 centre, extent;
    int mesh, material, joint, weight;
};

struct Mesh {
    uvec4 first, count;
    vec4 error;
    uint base, vertices, levels, corners;
    uint skin, morphs, targets, unused;
};

struct Map {
    vec3 u;
    uint handle;
    vec3 v;
    uint options;
};
const uint COLOUR = 0, OPACITY = 1, ROUGHNESS = 2, METALLIC = 3, OCCLUSION = 4, NORMAL = 5, EMISSIVE = 6;

struct Material {
    vec4 colour;
    vec3 emissive;
    uint flags;
    float metallic, roughness, specular, cutoff;
    float normalScale, occlusionStrength, waves;
    uint present;
    Map maps[7];
    vec4 projection[3];
};
const uint UNLIT = 1, TWO_SIDED = 2, MASK = 4, BLEND = 8, ADD = 16, MULTIPLY = 32, ON_TOP = 64;
const uint GLYPHS = 128, TINTED = 256, HAS_DETAIL = 512, HOLLOW = 1024, PROJECTED = 2048, TRIPLANAR = 4096;

// Where a blended surface is this opaque it is drawn with the solids, so that it hides what is
// behind it in its own mesh. Compression leaves a full alpha a little short of 1.
const float SOLID_ALPHA = 0.98;

// What the cull shader works out for one instance, for the vertex shader.
struct Record {
    vec4 rows[3];
    vec4 colour;
    uint material;  // with the marks below
    uint views, mesh;  // above 16 bits, `views` holds the factor for emission, in 256ths
    float between;  // two frames of a clip; how far a posed mouth is open; or else about how far away it is
    uvec4 frames;   // where their palettes and their weights start, or NONE; a pose has NONE for y
};
const uint MIRRORED = 1u << 31, THIN = 1u << 30, SECOND_EYE = 1u << 29, WITHOUT_UVS = 1u << 28;
const uint MATERIAL_BITS = WITHOUT_UVS - 1;

layout(std430, binding = 3) readonly buffer Meshes { Mesh meshes[]; };
layout(std430, binding = 4) readonly buffer Materials { Material materials[]; };

bool solidWhereOpaque(uint material) {
    uint ways = materials[material].flags & (BLEND | ADD | MULTIPLY | ON_TOP | GLYPHS);
    return ways == BLEND && materials[material].waves == 0;
}
