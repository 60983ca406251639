#include "frame.glsl"
#include "skies.glsl"
#include "fog.glsl"
#include "tone.glsl"
in vec3 ray;
out vec4 shown;

void main() {
    vec3 direction = normalize(ray);
    vec4 air = fogAlong(direction * 32000);
    vec3 colour = skyColour(transformed(skyTurn, vec4(direction, 0)), true);
    colour = graded(mix(colour, air.rgb, air.w * fogShape.z) + bloomHere());
    colour = seenThrough(volumeBefore(INFINITELY_FAR), colour);
    // Half a step of noise hides the bands in a smooth gradient.
    float grain = random3(uvec3(gl_FragCoord.xy, 0)).x - 0.5;
    shown = vec4(colour + float(liveSky) * grain * sqrt(colour) / 128, 1);
}
