// How much of a pixel a glyph covers. Its distance field runs from 0 to 1 over sixteen texels.
// `edge` is 0.5 for the glyph itself, and less for a bolder one.
// `slopes` are the change of the coordinates across a pixel, in x and in y, in texels.
float glyphCoverage(float field, float edge, vec4 slopes) {
    float pixel = length(slopes) * 0.7071 / 16;
    return clamp((field - edge) / max(pixel, 1e-4) + 0.5 + min(pixel, 0.25), 0.0, 1.0) * min(field * 4 / edge, 1.0);
}
