// The fog's colour along a ray from the viewer, and in w how much it hides.
vec4 fogAlong(vec3 ray) {
    if (fog.w <= 0) return vec4(0);
    float away = length(ray), depth = fog.w * away;
    if (fogShape.y != 0) {
        float rise = clamp(fogShape.y * ray.y, -40.0, 1e6);
        depth *= exp(min(-fogShape.y * fogShape.x, 40.0)) * (abs(rise) > 1e-3 ? (1 - exp(-rise)) / rise : 1);
    }
    vec3 colour = fog.rgb;
    if (glare.w > 0 && suns > 0) {
        colour = mix(colour, glare.rgb, pow(max(dot(ray, sunDirections[0].xyz) / away, 1e-6), glare.w));
    }
    return vec4(colour, 1 - exp(-depth));
}
