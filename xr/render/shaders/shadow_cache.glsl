// A cascade is drawn again only when its signature changes: a sum over all that casts into it.
layout(std430, binding = 19) buffer ShadowCache {
    uint signatures[4];
    uint drawnSignatures[4];
    uint outdated[4];
};
