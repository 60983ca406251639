// A cell is one batch, level and mesh: all that one draw command covers.
const uint LEVELS = 4;
const uint PLAIN_BATCH = 0, RICH_BATCH = 2, CUT_OUT_BATCH = 4, LINE_BATCH = 5, POINT_BATCH = 6, SHADOW_BATCH = 7;
const uint DEPTH_BATCH = 9;

struct Cell {
    uint count, cursor;
};
struct Command {
    uint count, instances, first, base, firstInstance;
};

// For the eyes, the cascades and the depth pass: the instance's cell, above four bits for the views.
layout(std430, binding = 8) buffer Places { uint places[][3]; };
layout(std430, binding = 9) buffer Cells { Cell cells[]; };
layout(std430, binding = 10) buffer Commands {
    uint commandCounts[15];
    uint entryCount;
    Command commands[];
};
