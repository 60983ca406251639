// A texture's handle is its array, under its layer. A sampler's index must be a constant.
layout(binding = 0) uniform sampler2DArray arrays[12];

float sideOf(uint handle) {
    uint size = (handle & 15u) % 6;
    return size == 0 ? 64.0 : float(128 << size);
}

vec4 fetch(uint handle, vec2 uv, vec2 dx, vec2 dy) {
    vec3 at = vec3(uv, handle >> 4);
    switch (handle & 15u) {
#define ARRAY(n) case n: return textureGrad(arrays[n], at, dx, dy);
        ARRAY(0) ARRAY(1) ARRAY(2) ARRAY(3) ARRAY(4) ARRAY(5)
        ARRAY(6) ARRAY(7) ARRAY(8) ARRAY(9) ARRAY(10) ARRAY(11)
    }
    return vec4(1);
}
