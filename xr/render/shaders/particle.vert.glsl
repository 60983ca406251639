// Six vertices for each particle, or for each segment of its ribbon.
#include "frame.glsl"
#include "fog.glsl"
#include "emitters.glsl"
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
};
const uint ADDITIVE = 1, EASED = 2, TILTS = 4, AROUND_VIEWER = 8;
layout(std430, binding = 15) readonly buffer Spans { Span spans[]; };
layout(location = 7) in uint entry;
out vec2 uv;
out vec4 colour;
flat out uint handle;
flat out float covering;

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

void main() {
    Span s = spans[entry >> 2];
    Launch e = s.launch;
    uint view = entry & 3u, switches = uint(s.switches), quad = gl_VertexID / 6;
    uint particle = quad / uint(e.segments);
    vec2 corner = vec2(0x32 >> gl_VertexID % 6 & 1, 0x2C >> gl_VertexID % 6 & 1);
    float age = max(s.age - particle * s.interval, 0.0), life = min(age / e.lifetime, 1.0);
    uvec2 seed = uvec2(s.oldest + particle, uint(s.seed));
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
    colour = staged(s.colours[0], s.colours[1], s.colours[2], life, eased);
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
    uv = vec2(corner.x, 1 - corner.y);
    if (s.streak > 0) {
        uv.y = (quad % uint(e.segments) + corner.y) / e.segments;
        float then = max(age - s.streak * uv.y, 0.0);
        p = start + travelled(velocity, acceleration, e.drag, then);
        vec3 along = travelled(velocity, acceleration, e.drag, then + 0.02) + start - p;
        p += normalize(cross(along, toViewer) + 1e-9) * drawn * (2 * corner.x - 1);
    } else {
        vec3 top = (switches & TILTS) != 0 ? s.up : vec3(0, 1, 0);
        vec3 right = normalize(cross(top, toViewer) + vec3(1e-6, 0, 0)), up = cross(toViewer, right);
        vec2 offset = mat2(cos(spin), sin(spin), -sin(spin), cos(spin)) * (2 * corner - 1) * drawn;
        p += right * offset.x + up * offset.y;
    }
    covering = (switches & ADDITIVE) != 0 ? 0 : 1;
    vec4 air = fogAlong(p);
    colour.rgb = mix(colour.rgb, air.rgb * covering, air.w);
    handle = s.handle;
    gl_Position = colour.a > 0 ? clipFromWorld[view] * vec4(p, 1) : vec4(2, 2, 2, 1);
    gl_ViewportIndex = int(view);
}
