#include "glyphs.glsl"
layout(binding = 15) uniform sampler2D atlas;
layout(binding = 19) uniform sampler2D pictures;
in vec2 uv;
flat in vec4 colour;
flat in uint isGlyph;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    vec4 slopes = vec4(dFdx(uv), dFdy(uv)) * textureSize(atlas, 0).x;
    vec4 shown = colour;
    if (colour.a < 0) shown = textureLod(pictures, uv, 0);
    else if (isGlyph != 0) shown.a *= glyphCoverage(textureLod(atlas, uv, 0).r, 0.5, slopes);
    added = vec4(shown.rgb, 1) * shown.a;
    kept = vec4(1 - shown.a);
}
