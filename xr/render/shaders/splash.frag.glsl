layout(binding = 0) uniform sampler2D card;
in vec2 uv;
out vec4 colour;

void main() {
    colour = texture(card, uv);
}
