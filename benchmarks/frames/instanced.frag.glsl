#version 330
const vec3 TOWARDS_SUN = normalize(vec3(0.4, 1, 0.3));
in vec3 normal;
flat in vec3 colour;
out vec4 p3d_FragColor;

void main() {
    float light = 0.2 + 0.8 * max(dot(normalize(normal), TOWARDS_SUN), 0);
    p3d_FragColor = vec4(sqrt(colour * light), 1);  // close to sRGB
}
