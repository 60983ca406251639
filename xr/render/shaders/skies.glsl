// The sky's colour in a direction of its own space.
#include "arrays.glsl"

vec3 panorama(uint handle, vec3 d, float blur) {
    float margin = 0.5 / sideOf(handle) + blur;
    vec2 uv = vec2(atan(d.x, -d.z) / (2 * PI), clamp(acos(clamp(d.y, -1.0, 1.0)) / PI, margin, 1 - margin));
    return fetchBlurred(handle, uv, blur).rgb;
}

float smoothNoise(vec2 p) {
    uvec2 cell = uvec2(ivec2(floor(p)));
    vec2 t = smoothstep(0.0, 1.0, fract(p));
    return mix(
        mix(random3(uvec3(cell, 0)).x, random3(uvec3(cell + uvec2(1, 0), 0)).x, t.x),
        mix(random3(uvec3(cell + uvec2(0, 1), 0)).x, random3(uvec3(cell + 1, 0)).x, t.x), t.y);
}

vec3 stars(vec3 d) {
    vec3 p = d * 70, cell = floor(p);
    vec3 chance = random3(uvec3(ivec3(cell)));
    float away = distance(p, normalize(cell + 0.3 + 0.4 * chance.zxy) * 70);
    float width = max(0.05, 60 / focalPixels);
    return mix(vec3(1, 0.85, 0.7), vec3(0.75, 0.85, 1), chance.y) * pow(chance.x, 9.0) * min(0.08 / width, 1.0) * smoothstep(min(1.6 * width, 0.3), 0.0, away);
}

// `points` adds the sun, moon and stars, which are too small to light anything as pictures.
vec3 daySky(vec3 d, bool points) {
    float day = smoothstep(-0.18, 0.22, skySun.y), dusk = exp(-pow(abs(skySun.y) / 0.22, 2.0));
    float toSun = dot(d, skySun.xyz), near = max(toSun, 1e-6), up = max(d.y, 0.0);
    vec3 zenith = mix(vec3(0.002, 0.004, 0.014), vec3(0.09, 0.25, 0.68), day * day);
    vec3 horizon = mix(vec3(0.01, 0.016, 0.04), vec3(0.62, 0.75, 0.88), day * day);
    horizon = mix(horizon, vec3(1.0, 0.42, 0.16), dusk * (0.2 + 0.7 * pow(0.5 + 0.499 * toSun, 3.0)));
    vec3 glow = mix(vec3(1.0, 0.92, 0.75), vec3(1.0, 0.5, 0.2), dusk);
    vec3 colour = mix(zenith, horizon, exp(-4.5 * up));
    colour += glow * day * (0.12 * pow(near, 8.0) + 0.4 * pow(near, 200.0));
    if (points) {
        vec3 bodies = glow * 4 * smoothstep(0.99975, 0.9999, toSun);
        if (day < 1) bodies += (1 - day) * (stars(d) * (1 - day) + vec3(0.75, 0.8, 0.9) * smoothstep(0.9997, 0.9998, -toSun));
        colour += bodies * smoothstep(0.0, 0.02, d.y);
    }
    if (sky.w > 0 && d.y > 0) {
        vec2 p = d.xz / (d.y + 0.18) * 1.6 + time * 0.012;
        float thick = 0.53 * smoothNoise(p) + 0.27 * smoothNoise(2.1 * p) + 0.13 * smoothNoise(4.7 * p) + 0.07 * smoothNoise(11 * p);
        float cover = smoothstep(0.0, 0.25, thick - mix(0.72, 0.15, sky.w)) * smoothstep(0.0, 0.15, d.y);
        vec3 lit = mix(vec3(0.012, 0.016, 0.028), mix(vec3(0.95), glow, 0.6 * dusk), day * day);
        colour = mix(colour, lit * (1.25 - 0.6 * thick), cover);
    }
    return colour * mix(1.0, 0.45, smoothstep(0.0, 0.35, -d.y));
}

vec3 skyColour(vec3 direction, bool sharp) {
    if (skyTexture != NONE) return sky.rgb * panorama(skyTexture, direction, sharp ? 0.1 / focalPixels : 0.002);
    return liveSky != 0 ? daySky(direction, sharp) : sky.rgb;
}
