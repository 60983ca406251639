// Six vertices for each particle, or for each segment of its ribbon.
#include "frame.glsl"
#include "fog.glsl"
struct Emitter {
    vec4 rows[3];
    float count, lifetime, clock, segments;
    vec4 orientation;
    vec3 extent;
    float drag;
    vec2 polar, azimuth;
    vec3 acceleration;
    float speed;
    vec3 accelerationSpread;
    float speedSpread;
    vec4 radii, spins;  // at birth, half-way and death; w: the spread
    vec4 colours[3];
    float streak, seed;
    vec2 unused;
    uint handle;
    float switches;
};
const uint BURST = 1, BOX = 2, ADDITIVE = 4, AROUND_VIEWER = 8;
layout(std430, binding = 15) readonly buffer Emitters { Emitter emitters[]; };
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

void main() {
    Emitter e = emitters[entry >> 2];
    uint view = entry & 3u, switches = uint(e.switches), quad = gl_VertexID / 6;
    uint particle = quad / uint(e.segments);
    vec2 corner = vec2(0x32 >> gl_VertexID % 6 & 1, 0x2C >> gl_VertexID % 6 & 1);
    float lives = e.clock / e.lifetime + ((switches & BURST) != 0 ? 0 : particle / e.count);
    float life = fract(lives), age = life * e.lifetime;
    uvec2 seed = uvec2(particle, uint(e.seed) + 65521 * uint(int(floor(lives))));
    vec3 where = random3(uvec3(seed, 0)), aim = random3(uvec3(seed, 1));
    vec3 push = random3(uvec3(seed, 2)) * 2 - 1, odd = random3(uvec3(seed, 3)) * 2 - 1;

    vec3 start = where - 0.5;
    if ((switches & BOX) == 0) {
        float height = 2 * where.x - 1, around = 2 * PI * where.y;
        start = vec3(vec2(cos(around), sin(around)) * sqrt(1 - height * height), height) * pow(where.z, 1 / 3.0) / 2;
    }
    start = transformed(e.rows, vec4(turned(e.orientation, start * e.extent), 1));
    float rise = mix(cos(e.polar.x), cos(e.polar.y), aim.x), heading = mix(e.azimuth.x, e.azimuth.y, aim.y);
    vec3 way = vec3(vec2(sin(heading), -cos(heading)) * sqrt(max(1 - rise * rise, 0.0)), rise);
    way = normalize(transformed(e.rows, vec4(turned(e.orientation, way), 0)));
    vec3 velocity = way * (e.speed + e.speedSpread * (2 * aim.z - 1));
    vec3 acceleration = e.acceleration + e.accelerationSpread * push;
    vec3 head = travelled(velocity, acceleration, e.drag, age);

    vec3 stage = vec3(max(1 - 2 * life, 0.0), 1 - abs(2 * life - 1), max(2 * life - 1, 0.0));
    colour = e.colours[0] * stage.x + e.colours[1] * stage.y + e.colours[2] * stage.z;
    float radius = max(dot(e.radii.xyz, stage) * (1 + odd.x * e.radii.w / max(e.radii.y, 1e-6)), 0.0);
    if ((switches & AROUND_VIEWER) != 0) {
        // Weather stays put in the world, and wraps around a box that follows the viewer.
        start = mod(start + head - mod(centreHigh.xyz, e.extent) + e.extent / 2, e.extent) - e.extent / 2 - head;
        colour.a *= smoothstep(0.5, 0.35, length(start + head) / e.extent.x) * smoothstep(0.3, 0.8, length(start + head));
    }
    vec3 p = start + head, toViewer = normalize(-p);
    // Under a pixel it would flicker, so it grows and pales instead.
    float drawn = max(radius, 0.8 * length(p) / focalPixels), share = radius / drawn;
    colour.a *= e.streak > 0 ? share : share * share;
    // One that would fill the view fades, as smoke does when you stand in it.
    colour.a *= smoothstep(1.0, 4.0, length(p) / drawn);
    uv = vec2(corner.x, 1 - corner.y);
    if (e.streak > 0) {
        uv.y = (quad % uint(e.segments) + corner.y) / e.segments;
        float then = max(age - e.streak * uv.y, 0.0);
        p = start + travelled(velocity, acceleration, e.drag, then);
        vec3 along = travelled(velocity, acceleration, e.drag, then + 0.02) + start - p;
        p += normalize(cross(along, toViewer) + 1e-9) * drawn * (2 * corner.x - 1);
    } else {
        vec3 right = normalize(vec3(toViewer.z + 1e-6, 0, -toViewer.x)), up = cross(toViewer, right);
        float spin = dot(e.spins.xyz, stage) + odd.y * e.spins.w;
        vec2 offset = mat2(cos(spin), sin(spin), -sin(spin), cos(spin)) * (2 * corner - 1) * drawn;
        p += right * offset.x + up * offset.y;
    }
    covering = (switches & ADDITIVE) != 0 ? 0 : 1;
    vec4 air = fogAlong(p);
    colour.rgb = mix(colour.rgb, air.rgb * covering, air.w);
    handle = e.handle;
    bool gone = ((switches & BURST) != 0 && floor(lives) != 0);
    gl_Position = gone ? vec4(2, 2, 2, 1) : clipFromWorld[view] * vec4(p, 1);
    gl_ViewportIndex = int(view);
}
