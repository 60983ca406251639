#include "glyphs.glsl"
layout(binding = 15) uniform sampler2D atlas;
in vec2 uv;
flat in vec4 colour;
flat in uint isGlyph;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec4 slopes = vec4(dFdx(uv), dFdy(uv)) * textureSize(atlas, 0).x;
    float alpha = colour.a;
    if (isGlyph != 0) alpha *= glyphCoverage(textureLod(atlas, uv, 0).r, 0.5, slopes);
    added = vec4(colour.rgb, 1) * alpha;
    kept = vec4(1 - alpha);
}
