// A library with no main. It has a bug, which docs/debugging.md finds.
#version 450
uniform float shininess;

vec3 halfway(vec3 light, vec3 view) {
    return normalize(light + view);
}

float highlight(vec3 light, vec3 view, vec3 normal) {
    float cosine = dot(normal, halfway(light, view));
    if (dot(normal, light) < 0.0)
        return 0.0;
    return pow(cosine, shininess);
}
