// Marbles around a gyroid, ray-marched with soft shadows and one reflection. It runs on Shadertoy as it is.

const vec3 SUN = normalize(vec3(0.6, 0.7, -0.4));
const float TURN = 6.2831853;

mat2 rotation(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }

// The distance to the nearest surface, and which one that is: -1 for the floor, 0 for the gyroid, or a marble's number.
vec2 scene(vec3 p) {
    vec2 nearest = vec2(p.y + 1.0, -1.0);
    vec3 q = p - vec3(0.0, 0.15, 0.0);
    q.xz *= rotation(0.3 * iTime);
    vec2 both = vec2(abs(dot(sin(6.0 * q), cos(6.0 * q.yzx))) / 10.5 - 0.025, length(q) - 1.1);
    float gyroid = length(max(both, 0.0)) + min(max(both.x, both.y), 0.0) - 0.015;
    if (gyroid < nearest.x) nearest = vec2(gyroid, 0.0);

    float number = round((atan(p.z, p.x) + 0.2 * iTime) * 9.0 / TURN);
    float angle = number * TURN / 9.0 - 0.2 * iTime;
    float marble = length(p - vec3(2.1 * cos(angle), -0.65, 2.1 * sin(angle))) - 0.35;
    return marble < nearest.x ? vec2(marble, mod(number, 9.0) + 1.0) : nearest;
}

vec3 normalAt(vec3 p) {
    vec2 e = vec2(0.001, -0.001);
    return normalize(e.xyy * scene(p + e.xyy).x + e.yyx * scene(p + e.yyx).x + e.yxy * scene(p + e.yxy).x +
                     e.xxx * scene(p + e.xxx).x);
}

float sunlight(vec3 p) {
    float light = 1.0;
    for (float t = 0.02; t < 5.0 && light > 0.01;) {
        float d = scene(p + SUN * t).x;
        light = min(light, 10.0 * d / t);
        t += clamp(d, 0.03, 0.3);
    }
    return smoothstep(0.0, 1.0, light);
}

vec3 sky(vec3 ray) {
    return mix(vec3(0.75, 0.6, 0.5), vec3(0.15, 0.3, 0.6), sqrt(max(ray.y, 0.0))) + 6.0 * pow(max(dot(ray, SUN), 0.0), 90.0);
}

vec3 paint(float surface, vec3 p) {
    if (surface < 0.0) return vec3(0.2 + 0.08 * smoothstep(-0.02, 0.02, sin(3.0 * p.x) * sin(3.0 * p.z)));
    if (surface == 0.0) return mix(vec3(0.9, 0.15, 0.03), vec3(0.95, 0.65, 0.2), smoothstep(0.7, 1.2, length(p)));
    return 0.36 + 0.34 * cos(surface * TURN / 9.0 + vec3(0.0, 2.1, 4.2));
}

void mainImage(out vec4 colour, in vec2 pixel) {
    vec2 uv = (2.0 * pixel - iResolution.xy) / iResolution.y;
    vec3 p = vec3(0.0, 1.0, -5.4), ray = normalize(vec3(uv, 2.9)), total = vec3(0.0);
    ray.yz *= rotation(-0.235);
    float share = 1.0;
    for (int bounce = 0; bounce < 2; bounce++) {
        float t = 0.01;
        vec2 hit;
        for (int i = 0; i < 128; i++) {
            hit = scene(p + ray * t);
            if (hit.x < 0.0004 * t || t > 40.0) break;
            t += hit.x;
        }
        float haze = smoothstep(6.0, 30.0, t);
        total += share * haze * sky(ray);
        share *= 1.0 - haze;
        if (share == 0.0) break;
        p += ray * t;
        vec3 n = normalAt(p);
        float open = clamp(scene(p + 0.2 * n).x / 0.2, 0.15, 1.0);
        vec3 light = vec3(1.7, 1.45, 1.15) * max(dot(n, SUN), 0.0) * sunlight(p + 0.01 * n) + vec3(0.3, 0.4, 0.55) * open;
        float mirror = mix(hit.y > 0.0 ? 0.14 : 0.05, 1.0, pow(1.0 - max(dot(n, -ray), 0.0), 5.0));
        total += share * (1.0 - mirror) * paint(hit.y, p) * light;
        share *= mirror;
        ray = reflect(ray, n);
        p += 0.005 * n;
    }
    colour = vec4(pow(total / (1.0 + 0.25 * total), vec3(1.0 / 2.2)), 1.0);
}
