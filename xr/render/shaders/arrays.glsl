// A texture's handle is its array, under its layer. A sampler's index must be a constant.
layout(binding = 0) uniform sampler2DArray arrays[12];

#define CASE(n, READ) case n: return READ(arrays[n]);
#define FROM_ARRAY(READ) \
    vec3 at = vec3(uv, handle >> 4); \
    switch (handle & 15u) { \
        CASE(0, READ) CASE(1, READ) CASE(2, READ) CASE(3, READ) CASE(4, READ) CASE(5, READ) \
        CASE(6, READ) CASE(7, READ) CASE(8, READ) CASE(9, READ) CASE(10, READ) CASE(11, READ) \
    } \
    return vec4(1);

float sideOf(uint handle) {
    uint size = (handle & 15u) % 6;
    return size == 0 ? 64.0 : float(128 << size);
}

// All of a triangle must take the same path to here.
vec4 fetch(uint handle, vec2 uv) {
#define PLAINLY(array) texture(array, at)
    FROM_ARRAY(PLAINLY)
}

// Slower, for coordinates that jump from one pixel to the next.
vec4 fetch(uint handle, vec2 uv, vec2 dx, vec2 dy) {
#define BY_SLOPES(array) textureGrad(array, at, dx, dy)
    FROM_ARRAY(BY_SLOPES)
}

// `blur` is a share of the texture's side.
vec4 fetchBlurred(uint handle, vec2 uv, float blur) {
    float level = log2(blur * sideOf(handle));
#define BY_LEVEL(array) textureLod(array, at, level)
    FROM_ARRAY(BY_LEVEL)
}
