// Maps laid along three axes. Here a Place's xyz are a point in the projection's space.

// The map's coordinates on the plane across an axis.
Place onPlane(Place solid, int axis) {
    mat3x2 flatten = axis == 0 ? mat3x2(0, 0, 0, -1, 1, 0) : axis == 1 ? mat3x2(-1, 0, 0, 0, 0, 1) : mat3x2(-1, 0, 0, -1, 0, 0);
    return Place((flatten * solid.uvs.xyz).xyxy, (flatten * solid.dx.xyz).xyxy, (flatten * solid.dy.xyz).xyxy);
}

// Axes in a surface and across it, from two steps along it.
mat3 axesOf(vec3 dx, vec3 dy) {
    vec3 along = normalize(dx), across = normalize(cross(along, normalize(dy)));
    return mat3(along, cross(across, along), across);
}

// How much each plane shows. The same two steps, in the world and in the projection's space, say how
// to turn the normal from one to the other, so the vertex shader need not pass that on.
vec3 planeShares(Place solid, vec3 dx, vec3 dy, vec3 normal) {
    vec3 shares = max(abs(axesOf(solid.dx.xyz, solid.dy.xyz) * (normal * axesOf(dx, dy))) - 0.2, 0.0);
    float sum = shares.x + shares.y + shares.z;
    return sum > 0 ? shares / sum : vec3(0, 1, 0);
}
