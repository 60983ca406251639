// A quad for each particle, or for each segment of its ribbon, and a tally of their sizes.
#include "frame.glsl"
#include "fog.glsl"
#include "emitters.glsl"
#include "quads.glsl"
layout(local_size_x = 64) in;

// The particles that an emitter launched in one span of time, oldest first.
struct Span {
    vec4 first[3], last[3];  // the emitter's pose at its two ends
    vec3 up;
    uint oldest;
    float age, interval;     // the oldest's age, and how much younger each next one is
    float along, step;       // the same for how far between the poses it was born
    Launch launch;
    vec4 radii, spins;       // at birth, half-way and death; w: the spread
    vec4 colours[3], colourSpread;
    float streak, seed, switches;
    uint handle;
    uint firstQuad;
    uint stride;             // of so many particles, one is drawn
};
const uint ADDITIVE = 1, EASED = 2, TILTS = 4, AROUND_VIEWER = 8;
layout(std430, binding = 15) readonly buffer Spans { Span spans[]; };

vec3 turned(vec4 q, vec3 v) {
    return v + 2 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

vec3 travelled(vec3 velocity, vec3 acceleration, float drag, float age) {
    if (drag < 1e-3) return (velocity + 0.5 * acceleration * age) * age;
    return (velocity - acceleration / drag) * (1 - exp(-drag * age)) / drag + acceleration / drag * age;
}

// A value at some fraction of a life, given those at birth, half-way and death.
vec4 staged(vec4 birth, vec4 middle, vec4 death, float life, bool eased) {
    vec4 end = life < 0.5 ? birth : death;
    float away = abs(2 * life - 1);
    if (!eased) return mix(middle, end, away);
    // Two parabolas meet at the middle: level at a peak, and never overshooting on a slope.
    vec4 rise = middle - birth, onward = death - middle;
    vec4 slope = min(abs(rise), abs(onward)) * (sign(rise) + sign(onward)) / 2;
    vec4 control = middle + (life < 0.5 ? -slope : slope);
    return mix(mix(middle, control, away), mix(control, end, away), away);
}

uint spanOf(uint quad) {
    uint low = 0, high = spanCount;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (spans[middle].firstQuad <= quad) low = middle;
        else high = middle;
    }
    return low;
}

// About how many pixels a quad fills. It changes smoothly as the quad leaves the view.
float pixelsOf(Quad quad) {
    float reach = length(abs(quad.right) + abs(quad.up) + abs(quad.twist)), away = length(quad.centre), sum = 0;
    for (uint eye = 0; eye < eyeCount; eye++) {
        float depth = max((clipFromWorld[eye] * vec4(quad.centre, 1)).w, max(away / 2, 1e-6));
        float area = 4 * length(quad.right) * length(quad.up) * focalPixels * focalPixels * away / (depth * depth * depth);
        for (uint side = 4 * eye; side < 4 * eye + 4; side++) {
            float inside = dot(planes[side], vec4(quad.centre, 1)) / length(planes[side].xyz);
            area *= clamp(0.5 + 0.5 * inside / reach, 0.0, 1.0);
        }
        sum += min(area, eyePixels);
    }
    return sum;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= quadCount) return;
    Span s = spans[spanOf(index)];
    Launch e = s.launch;
    uint switches = uint(s.switches), segments = uint(e.segments);
    uint particle = (index - s.firstQuad) / segments, segment = (index - s.firstQuad) % segments;
    float age = max(s.age - particle * s.interval, 0.0), life = min(age / e.lifetime, 1.0);
    uvec2 seed = uvec2(s.oldest + particle * s.stride, uint(s.seed));
    vec3 where = random3(uvec3(seed, 0)), aim = random3(uvec3(seed, 1));
    vec3 push = random3(uvec3(seed, 2)) * 2 - 1, odd = random3(uvec3(seed, 3)) * 2 - 1;

    vec4 pose[3];
    float along = clamp(s.along + particle * s.step, 0.0, 1.0);
    for (int i = 0; i < 3; i++) pose[i] = s.first[i] + (s.last[i] - s.first[i]) * along;
    Ray ray = launched(e, where, aim.xy);
    vec3 start = transformed(pose, vec4(turned(e.orientation, ray.start), 1));
    vec3 way = normalize(transformed(pose, vec4(turned(e.orientation, ray.way), 0)) + 1e-20);
    vec3 velocity = way * (e.speed + e.speedSpread * (2 * aim.z - 1));
    vec3 acceleration = e.acceleration + e.accelerationSpread * push;
    vec3 head = travelled(velocity, acceleration, e.drag, age);

    bool eased = (switches & EASED) != 0;
    vec4 colour = staged(s.colours[0], s.colours[1], s.colours[2], life, eased);
    if (s.colourSpread != vec4(0)) {
        colour = clamp(colour + vec4(random3(uvec3(seed, 4)) * 2 - 1, odd.z) * s.colourSpread, 0.0, 1.0);
    }
    mat4 stages = transpose(mat4(s.radii, s.spins, vec4(0), vec4(0)));
    vec2 radiusAndSpin = staged(stages[0], stages[1], stages[2], life, eased).xy + odd.xy * stages[3].xy;
    float radius = max(radiusAndSpin.x, 0.0), spin = radiusAndSpin.y;
    if ((switches & AROUND_VIEWER) != 0) {
        // Weather stays put in the world, and wraps around a box that follows the viewer.
        start = mod(start + head - mod(centreHigh.xyz, e.extent) + e.extent / 2, e.extent) - e.extent / 2 - head;
        colour.a *= smoothstep(0.5, 0.35, length(start + head) / e.extent.x) * smoothstep(0.3, 0.8, length(start + head));
    }
    vec3 p = start + head, toViewer = normalize(-p);
    // Under a pixel it would flicker, so it grows and pales instead.
    float drawn = max(radius, 0.8 * length(p) / focalPixels), share = radius / drawn;
    colour.a *= s.streak > 0 ? share : share * share;
    // One that would fill the view fades, as smoke does when you stand in it.
    colour.a *= smoothstep(1.0, 4.0, length(p) / drawn);
    colour.a *= s.stride;

    Quad quad;
    if (s.streak > 0) {
        vec2 v = vec2(segment, segment + 1) / segments;
        vec3 ends[2], across[2];
        for (int end = 0; end < 2; end++) {
            float then = max(age - s.streak * v[end], 0.0);
            ends[end] = start + travelled(velocity, acceleration, e.drag, then);
            vec3 onward = travelled(velocity, acceleration, e.drag, then + 0.02) + start - ends[end];
            across[end] = normalize(cross(onward, toViewer) + 1e-9) * drawn;
        }
        quad.centre = (ends[1] + ends[0]) / 2;
        quad.up = (ends[1] - ends[0]) / 2;
        quad.right = (across[1] + across[0]) / 2;
        quad.twist = (across[1] - across[0]) / 2;
        quad.firstV = v[0];
        quad.lastV = v[1];
    } else {
        vec3 top = (switches & TILTS) != 0 ? s.up : vec3(0, 1, 0);
        vec3 right = normalize(cross(top, toViewer) + vec3(1e-6, 0, 0)), up = cross(toViewer, right);
        quad.centre = p;
        quad.right = (right * cos(spin) + up * sin(spin)) * drawn;
        quad.up = (up * cos(spin) - right * sin(spin)) * drawn;
        quad.twist = vec3(0);
        quad.firstV = 1;
        quad.lastV = 0;
    }
    quad.covering = (switches & ADDITIVE) != 0 ? 0 : 1;
    vec4 air = fogAlong(quad.centre);
    quad.colour = max(vec4(mix(colour.rgb, air.rgb * quad.covering, air.w), colour.a), 0.0);
    quad.handle = s.handle;
    quad.sharp = quad.coarse = 0;

    vec3 chances = random3(uvec3(seed, 5));
    float width = min(length(quad.right), length(quad.up)) * focalPixels / length(quad.centre);
    float pixels = pixelsOf(quad);
    quad.chance = chances.x;
    quad.size = clamp(log2(width) * BINS_IN_AN_OCTAVE, 0.0, BINS - 1.0);
    if (pixels > 0 && quad.colour.a > 0) {
        atomicAdd(bins[uint(quad.size)].x, uint(pixels / PIXELS_A_UNIT + chances.y));
        atomicAdd(bins[uint(quad.size)].y, 1);
    } else quad.colour.a = 0;
    quads[index] = quad;
}
