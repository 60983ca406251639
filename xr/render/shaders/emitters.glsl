// Where in its emitter a particle starts, and which way it leaves.
struct Launch {
    float rate, lifetime, survival, segments;
    vec4 orientation;
    vec3 extent;
    float drag;
    vec2 polar, azimuth;
    vec3 acceleration;
    float speed;
    vec3 accelerationSpread;
    float speedSpread;
    float volume, shell;  // a shell below 0 is none
    vec2 unused;
};
const int ELLIPSOID = 0, BOX = 1, CYLINDER_X = 2, DISC = 5, RECTANGLE = 6;

struct Ray {
    vec3 start, way;
};

// Moves x to that axis, and the others round with it.
vec3 cycled(vec3 v, int axis) {
    return axis == 0 ? v : axis == 1 ? v.zxy : v.yzx;
}

// `where` and `aim` are random, from 0 to 1.
Ray launched(Launch e, vec3 where, vec2 aim) {
    int volume = int(e.volume);
    float rise = mix(cos(e.polar.x), cos(e.polar.y), aim.x), heading = mix(e.azimuth.x, e.azimuth.y, aim.y);
    float level = sqrt(max(1 - rise * rise, 0.0));
    vec2 around = vec2(cos(heading), sin(heading));
    if (e.shell < 0 || e.extent == vec3(0)) {
        vec3 start = where - 0.5;
        if (volume != BOX) {
            float height = 2 * where.x - 1, turn = 2 * PI * where.y;
            start = vec3(vec2(cos(turn), sin(turn)) * sqrt(1 - height * height), height) * pow(where.z, 1 / 3.0) / 2;
        }
        return Ray(start * e.extent, vec3(vec2(around.y, -around.x) * level, rise));
    }

    // The roots spread them evenly through a solid, and over an area.
    vec3 solid = e.extent / 2 * pow(mix(e.shell * e.shell * e.shell, 1.0, where.z), 1 / 3.0);
    vec3 area = e.extent / 2 * sqrt(mix(e.shell * e.shell, 1.0, where.z));
    vec3 squeeze = mix(vec3(0), 1 / e.extent, greaterThan(e.extent, vec3(0)));
    vec2 across = 2 * where.xy - 1;
    float side = aim.y < 0.5 ? -1 : 1;
    if (volume == ELLIPSOID) {
        vec3 onSphere = vec3(around * level, rise);
        return Ray(onSphere * solid, onSphere * squeeze);
    }
    if (volume == BOX) {
        int axis = int(3 * aim.x);
        return Ray(cycled(vec3(side, across), axis) * solid, cycled(vec3(side, 0, 0), axis));
    }
    if (volume < DISC) {
        vec3 onRim = cycled(vec3(0, around), volume - CYLINDER_X);
        vec3 onAxis = cycled(vec3(across.x / 2, 0, 0), volume - CYLINDER_X);
        return Ray(onRim * area + onAxis * e.extent, onRim * squeeze);
    }
    vec2 onEdge = volume == DISC ? around : aim.x < 0.5 ? vec2(side, across.x) : vec2(across.x, side);
    return Ray(vec3(onEdge.x, 0, onEdge.y) * area, vec3(0, 1, 0));
}
