// How much of a pixel a glyph covers. Its distance field runs from 0 to 1 over sixteen texels.
// `slopes` are the change of the coordinates across a pixel, in x and in y, in texels.
float glyphCoverage(float field, vec4 slopes) {
    float pixel = length(slopes) * 0.7071 / 16;
    return clamp((field - 0.5) / max(pixel, 1e-4) + 0.5 + min(pixel, 0.25), 0.0, 1.0) * min(field * 8, 1.0);
}
