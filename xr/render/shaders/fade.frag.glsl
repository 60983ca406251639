// The comfort vignette, and the fade between worlds.
#include "frame.glsl"
in vec3 ray;
layout(location = 0, index = 0) out vec4 added;
layout(location = 0, index = 1) out vec4 kept;

void main() {
    // Measured from where both eyes look, so that the ring lies alike in each.
    vec3 ahead = normalize(rays[2].xyz + rays[3 * eyeCount - 1].xyz);
    float angle = acos(clamp(dot(normalize(ray), ahead), -1.0, 1.0)), open = mix(1.1, 0.3, darkening.x);
    float dark = max(smoothstep(open, open + 0.25, angle) * min(4 * darkening.x, 1.0), darkening.y);
    added = vec4(0, 0, 0, dark);
    kept = vec4(vec3((1 - dark) * (1 - dark)), 1 - dark);
}
